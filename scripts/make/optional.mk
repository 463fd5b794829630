# Libraries whose absence turns off one feature. The feature's sources are then left out, and a
# NAME_absent.c that says so takes their place. NAME=no does the same where the library is installed.

# $(call declares,HEADER,FUNCTION) is yes or nothing.
declares = $(shell echo 'void *used = (void *)$(2);' | $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) \
	-include $(1) -fsyntax-only -x c - 2>/dev/null && echo yes)

# $(call optional,NAME,FOUND,LIBRARIES,SOURCES,STAND_IN,WHAT IS LOST)
define optional
$(1) := $(or $($(1)),$(strip $(2)),no)
OPTIONAL_SOURCES += $(4) $(5)
ifeq ($$($(1)),yes)
OPTIONAL_LIBS += $(3)
LEFT_OUT += $(5)
else
LEFT_OUT += $(4)
FEATURES_LOST += $(if $($(1)),,'$(strip $(6))')
endif
endef

$(eval $(call optional,UPROBES,$(call declares,tracefs.h,tracefs_set_tracing_dir),-ltracefs, \
	record/locks/probes/uprobes.c,record/locks/probes/uprobes_absent.c, \
	--lock-functions: needs libtracefs 1.6))

$(eval $(call optional,PPROF, \
	$(and $(shell command -v protoc-c),$(call declares,protobuf-c/protobuf-c.h,protobuf_c_version)), \
	-lprotobuf-c,$(filter-out %/wire.c %_absent.c,$(wildcard common/import/pprof/*.c)), \
	common/import/pprof/pprof_absent.c,reading pprof profiles: needs protobuf-c and protoc-c))

$(eval $(call optional,PFM,$(call declares,perfmon/pfmlib.h,pfm_initialize),-lpfm, \
	common/pmu/vendor_events.c,common/pmu/vendor_events_absent.c, \
	event names of the CPU vendors: needs libpfm4))

$(eval $(call optional,CURSES,$(call declares,curses.h,newterm),-lncursesw -ltinfo, \
	report/tui/terminal.c,report/tui/terminal_absent.c,kreport tui and top: needs ncursesw))

OPTIONAL_SOURCES += record/bpf/loader.c record/bpf/loader_absent.c
OPTIONAL_LIBS += $(if $(filter yes,$(BPF)),-lbpf)
ifeq ($(origin BPF) $(BPF),file )
FEATURES_LOST += 'everything that runs as BPF: needs clang and libbpf 1.0'
endif

override LIBS := $(OPTIONAL_LIBS) $(LIBS)

# Rewritten when a library comes or goes, which rebuilds only its feature.
FEATURES = $(strip $(OPTIONAL_LIBS))
$(BUILD)/features: FORCE | $(BUILD)/settings
	@echo '$(FEATURES)' | cmp -s - $@ || { echo '$(FEATURES)' >$@; $(if $(strip $(FEATURES_LOST)), \
		echo 'Building without these (see docs/install.md):'; printf '  %s\n' $(FEATURES_LOST);) }
$(call objects_of,$(OPTIONAL_SOURCES)): $(BUILD)/features
