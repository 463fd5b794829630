# Unit tests (cmocka) and end-to-end tests (bats).

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
UNIT_SUPPORT := $(call objects_of,$(wildcard tests/unit/support/*.c))
# Programs that the end-to-end tests call, linked like the unit tests.
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

$(BUILD)/libtools.a: $(filter-out %/main.o,$(RECORD_OBJECTS) $(REPORT_OBJECTS) $(ANNOTATE_OBJECTS))

$(UNIT_TESTS) $(TEST_TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(UNIT_SUPPORT) $(BUILD)/libtools.a \
		$(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(call quiet,LINK)$(LINK) -o $@ $^ -lcmocka $(LIBS) $(LDLIBS)

.PHONY: test test-sanitize test-programs run-tests test-the-tests
test-programs: all $(UNIT_TESTS) $(TEST_TOOLS)

run-tests: test-programs
	@scripts/run-tests $(BUILD) $(UNIT_TESTS) $(wildcard tests/e2e/*.bats)

test: ## install what the tests need, build, and run them
	@scripts/packages install build run test
	@$(MAKE) run-tests

test-sanitize: ## the same under AddressSanitizer and UndefinedBehaviorSanitizer
	@scripts/packages install build run test
	@KPROF_SANITIZED=1 $(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g' SANITIZE='$(SANITIZERS)' run-tests

test-the-tests: test-programs ## check that no end-to-end test passes with tools that only abort
	@scripts/test-the-tests $(BUILD) $(wildcard tests/e2e/*.bats)
