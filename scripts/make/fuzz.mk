# Fuzzing, and the replay of what it found. docs/limits.md describes both.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_PROGRAMS = $(addprefix $(BUILD)/tests/fuzz/,$(FUZZ_TARGETS))
# What gives the programs their main().
FUZZ_ENGINE ?= $(call objects_of,tests/fuzz/support/replay.c)

$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(filter %.o,$(FUZZ_ENGINE)) \
		$(call objects_of,tests/fuzz/support/fuzz.c tests/fuzz/support/programs.c) \
		$(BUILD)/libtools.a $(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(call quiet,LINK)$(LINK) -Wl,--wrap=subprocess_run $(filter-out %.o,$(FUZZ_ENGINE)) -o $@ \
		$(filter %.o,$^) $(filter %.a,$^) $(LIBS) $(LDLIBS)

.PHONY: fuzz test-fuzz fuzz-programs libfuzzer-programs
fuzz-programs: $(FUZZ_PROGRAMS)

libfuzzer-programs:
	@scripts/packages install build test fuzz
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -gline-tables-only' FUZZ_ENGINE=-fsanitize=fuzzer \
		SANITIZE='$(subst -fsanitize=,-fsanitize=fuzzer-no-link$(comma),$(SANITIZERS))' fuzz-programs
comma = ,

fuzz: libfuzzer-programs ## fuzz each parser for FUZZ_SECONDS (default 600), side by side
	@scripts/fuzz run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# It shares the objects of test-sanitize.
test-fuzz: ## replay the fuzzers' corpus under the sanitizers
	@scripts/packages install build test
	@$(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g' SANITIZE='$(SANITIZERS)' fuzz-programs
	@scripts/run-tests $(BUILD)/sanitize tests/fuzz/corpus.bats
