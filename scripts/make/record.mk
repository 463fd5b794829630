# krecord with tests/kernel in place of the system call, and in front of these functions.
SIMULATED_FUNCTIONS = parse_sample mmap read system_counter_read
test-programs: $(BUILD)/tests/tools/krecord-simulated

$(BUILD)/tests/tools/krecord-simulated: $(call objects_of,$(wildcard tests/kernel/*.c)) \
		$(filter-out %/perf/syscall.o,$(RECORD_OBJECTS)) $(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(call quiet,LINK)$(LINK) $(SIMULATED_FUNCTIONS:%=-Wl,--wrap=%) -o $@ $^ $(LIBS) $(LDLIBS)
