# `make` builds into $(BUILD) and installs nothing. `make help` lists the other targets, most of
# which are in scripts/make/.

BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-format-nonliteral -Wno-missing-field-initializers
PROJECT_CPPFLAGS = -I. -D_GNU_SOURCE
PROJECT_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
# Applies to the tools but not to the libraries that are loaded into other programs.
SANITIZE ?=
LIBS = -ltraceevent -ldw -lelf -llz4 -liberty -llzma -lzstd -lz -lm -ldl

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all

# V=1 shows whole commands.
quiet = $(if $(V),,@printf '  %-4s %s\n' '$(1)' '$@';)

# Samples are filtered, and waits captured, in the kernel if clang and libbpf 1.0 are there.
# BPF=no leaves that out.
BPF_CC ?= clang
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -fdebug-compilation-dir=. -std=gnu11 -I. \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu
ifndef BPF
BPF := $(shell echo LIBBPF_MAJOR_VERSION | $(BPF_CC) $(BPF_FLAGS) -include bpf/libbpf_version.h \
	-E -P - 2>/dev/null | grep -q '^[1-9]' && echo yes)
endif
BPF_LEFT_OUT = %.bpf.c record/bpf/loader$(if $(filter yes,$(BPF)),_absent).c

sources_in = $(filter-out $(LEFT_OUT),$(sort $(shell find $(1) -name '*.c')))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# What the rules below and in the other files of scripts/make build on.
FIRST_RULES = $(addprefix scripts/make/,tracing.mk optional.mk old-glibc.mk)
include $(FIRST_RULES)

COMMON_OBJECTS := $(call objects_of,$(call sources_in,common))
# These run inside other programs, and are no part of krecord.
PRELOAD_SOURCES := $(wildcard record/*/preload/*.c)
RECORD_OBJECTS := $(call objects_of, \
	$(filter-out $(PRELOAD_SOURCES) $(BPF_LEFT_OUT) record/api/%,$(call sources_in,record)))
REPORT_OBJECTS := $(call objects_of,$(call sources_in,report))
ANNOTATE_OBJECTS := $(call objects_of,$(call sources_in,annotate))
TOOLS = $(BUILD)/krecord $(BUILD)/kreport $(BUILD)/kannotate

COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(CFLAGS) $(SANITIZE) -Wl,--as-needed $(LDFLAGS)

.PHONY: all clean help
all: $(TOOLS) ## build the tools and libraries

$(BUILD)/krecord: $(RECORD_OBJECTS) $(BUILD)/libcommon.a
$(BUILD)/kreport: $(REPORT_OBJECTS) $(BUILD)/libcommon.a
$(BUILD)/kannotate: $(ANNOTATE_OBJECTS) $(BUILD)/libcommon.a
$(TOOLS):
	$(call quiet,LINK)$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

$(BUILD)/libcommon.a: $(COMMON_OBJECTS)
$(BUILD)/%.a:
	$(call quiet,AR)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(call quiet,CC)$(COMPILE) $(SANITIZE) -c -o $@ $<

# Rewritten only when the compiler or its flags change, which rebuilds everything.
SETTINGS := $(subst ','\'',$(COMPILE) $(LINK) $(LDLIBS))
$(BUILD)/settings: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' '$(SETTINGS)' | cmp -s - $@ || { \
		CC='$(CC) $(CPPFLAGS) $(CFLAGS)' scripts/packages check build && \
		printf '%s\n' '$(SETTINGS)' >$@; }
.PHONY: FORCE

clean: ## remove all that was built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' GNUmakefile scripts/make/*.mk | expand -t 18

include $(filter-out $(FIRST_RULES),$(wildcard scripts/make/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
