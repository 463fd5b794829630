.PHONY: bench
bench: ## measure the tools beside perf; ONLY=server,locks picks parts, RUNS=5 repeats more
	@scripts/packages install build run test bench
	@$(MAKE) test-programs
	@/usr/bin/python3 -B scripts/bench $(BUILD) $(if $(ONLY),--only $(ONLY)) $(if $(RUNS),--runs $(RUNS))
