# Long recordings: what takes too long for `make test`.

SECONDS_OF_SOAK ?= 3600

.PHONY: test-continuous test-clickhouse soak
test-continuous: ## test long recordings through triggers, restarts, full disks and bad hooks
	@scripts/packages install build run test
	@$(MAKE) all
	@scripts/run-tests $(BUILD) $(wildcard tests/continuous/*.bats)

test-clickhouse: ## test the fleet recipe against a ClickHouse server on loopback, which it starts
	@scripts/packages install build run test clickhouse
	@$(MAKE) all
	@scripts/run-tests $(BUILD) $(wildcard tests/clickhouse/*.bats)

soak: all ## record for an hour (SECONDS_OF_SOAK), and check that memory and descriptors stay flat
	@scripts/soak.py $(BUILD) $(SECONDS_OF_SOAK)
