# Real programs under every mode of krecord. The modes are listed in tests/e2e/lib/unharmed.bash.

.PHONY: test-unharmed
test-unharmed: ## compare redis, nginx, a JVM and Rust with plain runs, installing those that are missing
	@scripts/packages install build run test languages unharmed
	@$(MAKE) all
	@scripts/run-tests $(BUILD) $(wildcard tests/unharmed/*.bats)
