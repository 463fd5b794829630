# The HTML report and the flame graph in headless Chromium. It is large, so `make test` leaves them out.

.PHONY: test-browser
test-browser: ## test the HTML report and the flame graph in Chromium, installing it if it is missing
	@scripts/packages install build run test browser
	@$(MAKE) all $(BUILD)/tests/tools/write_counts
	@scripts/run-tests $(BUILD) $(wildcard tests/browser/*.bats)
