# Names and stacks of programs in other languages. Their toolchains are large, so `make test` leaves
# them out.

.PHONY: test-languages
test-languages: ## test with node, Java, Go and Rust, installing those that are missing
	@scripts/packages install build run test languages
	@$(MAKE) all
	@scripts/run-tests $(BUILD) $(wildcard tests/languages/*.bats)
