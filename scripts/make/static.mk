# A krecord that needs no library, for this machine or for aarch64, and the tests that run it in an
# emulated aarch64 machine.

ARM64_CC ?= aarch64-linux-gnu-gcc
ARM64_LIBRARIES = libelf-dev libdw-dev liblz4-dev libtraceevent-dev libtracefs-dev libiberty-dev \
	liblzma-dev zlib1g-dev libbz2-dev libzstd-dev libbpf-dev libpfm4-dev
target_arch = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
static_build = $(BUILD)/static-$(target_arch)
# libelf and libdw read compressed files through the last two.
STATIC_LIBS = -static -Wl,--gc-sections,--strip-debug,--wrap=dlopen \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc $(filter-out $(OPTIONAL_LIBS),$(LIBS)) -lbz2 -lzstd

.PHONY: static static-files guest-programs test-arm64
static: ## build one krecord to copy to a server; CC=aarch64-linux-gnu-gcc cross-builds it
	@set -e; \
	if [ $(target_arch) = "$$(uname -m)" ]; then \
		scripts/packages check static; \
	elif [ $(target_arch) = aarch64 ]; then \
		root=$$(scripts/debian-root libraries $(ARM64_LIBRARIES)); \
	fi; \
	$(MAKE) BUILD=$(static_build) SANITIZE= PPROF=no CURSES=no LIBS='$(STATIC_LIBS)' \
		CPPFLAGS="$(CPPFLAGS) -DKPROF_STATIC $${root:+-isystem $$root/usr/include}" \
		LDFLAGS="$(LDFLAGS) $${root:+-L$$root/usr/lib/aarch64-linux-gnu}" static-files

# The libraries are loaded into the recorded program, so they cannot be part of the one file.
static-files: $(filter %/krecord,$(TOOLS)) $(BUILD)/libkrecord.so $(PRELOAD_LIBRARIES)
	@echo "The file to copy is $(BUILD)/krecord"

guest-programs:
	@$(MAKE) CC=$(ARM64_CC) static

test-arm64: ## cross-build krecord, run it in an emulated aarch64 machine, and read its files here
	@scripts/packages install build run test static arm64
	@$(MAKE) test-programs guest-programs
	@scripts/run-tests $(BUILD) $(wildcard tests/arm64/*.bats)
