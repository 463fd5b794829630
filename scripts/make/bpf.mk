# The programs that run in the kernel. One object serves x86-64 and aarch64, and krecord embeds it.

BPF_BUILD = $(BUILD)/obj/record/locks/kernel
override LDLIBS += $(if $(filter yes,$(BPF)),-lbpf -lelf -lz)

$(BUILD)/obj/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(BPF_CC) $(BPF_FLAGS) $(WARNINGS) -Wno-unused-parameter \
		$(filter -Werror,$(CFLAGS)) -MMD -MP -c -o $@ $<

$(BPF_BUILD)/programs.o: $(BPF_BUILD)/waits.bpf.o
$(BPF_BUILD)/programs.o: private PROJECT_CFLAGS += -fno-lto -Wa,-I$(BPF_BUILD)
