# The programs that run in the kernel. One object serves x86-64 and aarch64, and krecord embeds it.

$(BUILD)/obj/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(BPF_CC) $(BPF_FLAGS) $(WARNINGS) -Wno-unused-parameter \
		$(filter -Werror,$(CFLAGS)) -MMD -MP -c -o $@ $<

$(BUILD)/obj/record/bpf/loader.o: $(call objects_of,$(filter %.bpf.c,$(call sources_in,record)))
$(BUILD)/obj/record/bpf/loader.o: private PROJECT_CFLAGS += -fno-lto -Wa,-I$(BUILD)/obj
