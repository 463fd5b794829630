# Tests against real interpreters. Each file runs once for each, as tests/python/python.bash says.

# `system` is Debian's. A number is that version of conda-forge's, and needs micromamba.
PYTHONS ?= system

.PHONY: test-python test-python-all test-python-arm64
test-python: ## test with Debian's python3
	@scripts/packages install build run test python
	@$(MAKE) all $(BUILD)/tests/tools/python_lines
	@status=0; for python in $(PYTHONS); do \
		echo "Python: $$python"; \
		KPROF_PYTHON=$$python scripts/run-tests $(BUILD) $(wildcard tests/python/*.bats) || status=1; \
	done; exit $$status

test-python-all: ## the same, and with 3.8 to 3.14 from conda-forge
	@$(MAKE) test-python PYTHONS='system 3.8 3.9 3.10 3.11 3.12 3.13 3.14'

test-python-arm64: ## Debian's python3 in an emulated aarch64 machine
	@scripts/packages install build run test static arm64
	@$(MAKE) all guest-programs
	@BATS_TEST_TIMEOUT=1000 scripts/run-tests $(BUILD) tests/python/arm64/guest.bats
