# Formatting, static analysis, and builds that allow no warning.

C_FILES = $(sort $(shell find common record report annotate tests docs -name '*.[ch]' -o -name '*.cc'))
SHELL_FILES = $(sort $(shell find tests scripts -name '*.bats' -o -name '*.bash') \
	$(shell grep -rlE '^.!(/usr/bin/env bash|/bin/sh)' scripts tests .ci))
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

TIDY_FLAGS = $(if $(filter %.bpf.c,$<),$(BPF_FLAGS),$(PROJECT_CPPFLAGS) -Irecord/api -std=gnu11) \
	$(addprefix -isystem ,$(wildcard /usr/include/python3*))

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) 2>$@ || { cat $@; false; }

.PHONY: lint lint-structure lint-format lint-shell lint-python lint-script lint-tidy lint-gcc lint-clang
.PHONY: format
lint: ## run the linters, and compile with -Werror under gcc and clang
	@scripts/packages install build lint
	@$(MAKE) lint-structure lint-format lint-shell lint-python lint-script lint-tidy lint-gcc lint-clang

lint-structure:
	@scripts/check_structure.py
lint-format:
	@clang-format --dry-run --Werror $(C_FILES)
lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)
lint-python:
	@flake8 --max-line-length 100 scripts tests docs
	@mypy --strict --cache-dir $(BUILD)/mypy --no-error-summary scripts/*.py \
		scripts/bench tests/golden
# Debian's eslint keeps its modules where only Debian's node looks.
lint-script:
	@NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 report tests
lint-tidy: $(TIDY_STAMPS)
lint-gcc:
	@$(MAKE) -s V=1 BUILD=$(BUILD)/strict-gcc CC=gcc CFLAGS='-O2 -Werror' all
lint-clang:
	@$(MAKE) -s V=1 BUILD=$(BUILD)/strict-clang CC=clang CFLAGS='-O0 -Werror' all

format: ## reformat the C and C++ files
	@clang-format -i $(C_FILES)
