# Tests against real database servers, which they start themselves on sockets in a temporary folder.

.PHONY: test-servers
test-servers: ## test with MariaDB and PostgreSQL, installing those that are missing
	@scripts/packages install build run test servers
	@$(MAKE) all
	@scripts/run-tests $(BUILD) $(wildcard tests/servers/*.bats)
