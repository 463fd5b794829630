# The decoders of pprof's messages, which protoc-c writes.

PPROF_MESSAGES = $(BUILD)/generated/pprof_messages/messages.pb-c

# Since 1.5.1 it asks to be run through protoc, which is another package.
$(PPROF_MESSAGES).h: common/import/pprof/messages.proto $(BUILD)/settings
	@mkdir -p $(@D)
	$(call quiet,GEN)said=$$(protoc-c --c_out=$(@D) --proto_path=$(<D) $< 2>&1) || \
		{ echo "$$said" >&2; false; }

$(PPROF_MESSAGES).o: $(PPROF_MESSAGES).h
	$(call quiet,CC)$(COMPILE) $(SANITIZE) -c -o $@ $(PPROF_MESSAGES).c

$(BUILD)/libcommon.a: $(if $(filter yes,$(PPROF)),$(PPROF_MESSAGES).o)

PPROF_SOURCES := $(filter-out %/wire.c %_absent.c,$(wildcard common/import/pprof/*.c))
PPROF_USERS = $(call objects_of,$(PPROF_SOURCES)) $(PPROF_SOURCES:%=$(BUILD)/tidy/%.ok)
$(PPROF_USERS): $(PPROF_MESSAGES).h
$(PPROF_USERS): private PROJECT_CPPFLAGS += -isystem $(BUILD)/generated
