# Without the namer's sources, krecord still links, and stores no names.
ifeq ($(wildcard common/naming/namer.c),)
$(BUILD)/krecord $(BUILD)/tests/tools/krecord-simulated $(BUILD)/tests/tools/ring_replay $(BUILD)/tests/unit/record_target_test: private LIBS += $(foreach name,create destroy finish add_module add_frame count_leaf,-Wl,--defsym=namer_$(name)=tracker_register_mask)
endif
# krecord with tests/kernel/simulated.c in place of the system call.
test-programs: $(BUILD)/tests/tools/krecord-simulated

$(BUILD)/tests/tools/krecord-simulated: $(call objects_of,tests/kernel/simulated.c) \
		$(filter-out %/perf/syscall.o,$(RECORD_OBJECTS)) $(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(call quiet,LINK)$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)
