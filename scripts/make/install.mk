# Installation and packages.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
VERSION := $(shell sed -n 's/.*KPROF_VERSION "\(.*\)"/\1/p' common/base/version.h)
INSTALL_FILES = PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)' DESTDIR='$(DESTDIR)' VERSION=$(VERSION) \
	scripts/install-files
SOURCE_ENTRIES = $(wildcard GNUmakefile README.md .ci .clang-format .clang-tidy .gitignore \
	annotate common docs record report scripts tests)
TARBALL = $(BUILD)/kprof-$(VERSION).tar.gz
# from_source.bats builds the project twice over, so it runs only on request.
INSTALL_TESTS ?= $(addprefix tests/install/,deb.bats prefix.bats demo.bats)

.PHONY: install uninstall dist deb test-install test-install-all
install: all ## install under PREFIX (/usr/local), staged in DESTDIR if that is set
	@$(INSTALL_FILES) install $(BUILD)

uninstall: ## remove what install put there
	@$(INSTALL_FILES) uninstall $(BUILD)

dist: ## pack the source as a tarball
	@mkdir -p $(BUILD)
	@tar -czf $(TARBALL) --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX \
		--exclude='krecord.data*' --exclude=__pycache__ \
		--transform='s,^,kprof-$(VERSION)/,S' $(SOURCE_ENTRIES)
	@echo $(TARBALL)

deb: all ## build a Debian package
	@scripts/packages check deb
	@VERSION=$(VERSION) scripts/build-deb $(BUILD)

test-install: ## check the Debian package, make install and the demo, in temporary directories
	@scripts/packages install build run test deb install
	@$(MAKE) all
	@scripts/run-tests $(BUILD) $(INSTALL_TESTS)

test-install-all: ## the same, and builds from the tarball and from a git clone
	@$(MAKE) test-install INSTALL_TESTS='$(wildcard tests/install/*.bats)'
