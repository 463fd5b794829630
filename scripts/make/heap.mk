# Tests of --heap that take seconds, or need valgrind and other allocators.

.PHONY: test-heap
test-heap: ## test --heap against valgrind, over jemalloc and tcmalloc, and on programs that grow
	@scripts/packages install build run test heap
	@$(MAKE) all
	@scripts/run-tests $(BUILD) $(wildcard tests/heap/*.bats)
