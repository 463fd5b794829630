# Unit tests (cmocka) and end-to-end tests (bats).

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
UNIT_SUPPORT := $(call objects_of,$(wildcard tests/unit/support/*.c))
# Programs that the end-to-end tests call, linked like the unit tests.
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
END_TO_END_TESTS := $(wildcard tests/e2e/*.bats)
# Left out of `make test`, which must take under five minutes on a fresh machine.
LONG_TESTS := $(patsubst %,tests/e2e/%.bats,locks-trace locks-tracepoints advice data symbols_debug \
	topdown perf_files stress tutorials wait-evidence-tracepoints faults simulated_cpus \
	locks-modes limits perf_crafted symbols_names regions wait-evidence wait-roles self_test \
	io drops load_test repeat jit_dump tui top symptoms)
# These too, but `make test-sanitize` runs them.
SANITIZED_LONG_TESTS := $(patsubst %,tests/e2e/%.bats,locks-exact locks-kernel record_kernel mappings \
	record_relay)
LONG_TESTS += $(SANITIZED_LONG_TESTS)
TESTS ?= $(filter-out $(LONG_TESTS),$(UNIT_TESTS) $(END_TO_END_TESTS))
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

$(BUILD)/libtools.a: $(filter-out %/main.o,$(RECORD_OBJECTS) $(REPORT_OBJECTS) $(ANNOTATE_OBJECTS))

$(UNIT_TESTS) $(TEST_TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(UNIT_SUPPORT) $(BUILD)/libtools.a \
		$(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(call quiet,LINK)$(LINK) -o $@ $^ -lcmocka $(LIBS) $(LDLIBS)

.PHONY: test test-long test-sanitize test-sanitize-long test-programs run-tests test-the-tests
test-programs: all $(UNIT_TESTS) $(TEST_TOOLS)

run-tests: test-programs
	@scripts/run-tests $(BUILD) $(TESTS)

test: ## install what the tests need, build, and run them
	@scripts/packages install build run test
	@$(MAKE) run-tests

test-long: ## the end-to-end tests that take longest
	@scripts/packages install build run test network
	@$(MAKE) run-tests TESTS='$(LONG_TESTS)'

test-sanitize: TESTS += $(SANITIZED_LONG_TESTS)
test-sanitize: ## make test under AddressSanitizer and UndefinedBehaviorSanitizer
	@scripts/packages install build run test
	@KPROF_SANITIZED=1 $(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g' SANITIZE='$(SANITIZERS)' \
		TESTS='$(TESTS:$(BUILD)/%=$(BUILD)/sanitize/%)' run-tests

test-sanitize-long: ## make test-long under them
	@$(MAKE) test-sanitize TESTS='$(LONG_TESTS)'

test-the-tests: test-programs ## check that no end-to-end test passes with tools that only abort
	@scripts/test-the-tests $(BUILD) $(END_TO_END_TESTS)
