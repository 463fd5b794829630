# krecord with tests/kernel/simulated.c in place of the system call.
test-programs: $(BUILD)/tests/tools/krecord-simulated

$(BUILD)/tests/tools/krecord-simulated: $(call objects_of,tests/kernel/simulated.c) \
		$(filter-out %/perf/syscall.o,$(RECORD_OBJECTS)) $(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(call quiet,LINK)$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)
