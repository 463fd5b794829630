# The libraries that krecord injects: record/NAME/preload becomes libkrecord-NAME.so. Each has a
# private copy of the runtime and of the unwinder, so that it brings no other library with it, and
# none is ever sanitized. They also load under an older glibc: see old-glibc.mk.

preload_objects = $(call objects_of,$(wildcard $(1)/preload/*.c))
RUNTIME_OBJECTS := $(call preload_objects,record/runtime)
PRELOAD_CLIENTS := $(filter-out runtime,$(patsubst record/%/preload,%,$(wildcard record/*/preload)))
PRELOAD_LIBRARIES := $(PRELOAD_CLIENTS:%=$(BUILD)/libkrecord-%.so)

all: $(PRELOAD_LIBRARIES)

# Always optimised, as they must be quick and take little of the caller's stack.
# The last three flags keep the compiler from adding calls that the program could replace.
$(call objects_of,$(PRELOAD_SOURCES)) $(call preload_objects,tests/*): $(BUILD)/obj/%.o: %.c \
		$(BUILD)/settings
	@mkdir -p $(@D)
	$(call quiet,CC)$(COMPILE) -O2 -fPIC -fvisibility=hidden -fasynchronous-unwind-tables \
		-fno-lto -fno-stack-protector -U_FORTIFY_SOURCE -fno-builtin-bcmp -c -o $@ $<

# $(call preload_library,LIBRARY,DIRECTORY), with DIRECTORY/preload/versions.map if there is one.
define preload_library
$(1): $(call preload_objects,$(2)) $(RUNTIME_OBJECTS) $(wildcard $(2)/preload/versions.map) \
		$(OLD_GLIBC_STUBS)
	@mkdir -p $$(@D)
	$$(call quiet,LINK)$$(LINK_PRELOAD)
endef
LINK_PRELOAD = $(LINK_FOR_OLD_GLIBC) -Wl,--wrap=__getauxval \
	$(patsubst %,-Xlinker --version-script=%,$(filter %.map,$^))

$(foreach name,$(PRELOAD_CLIENTS), \
	$(eval $(call preload_library,$(BUILD)/libkrecord-$(name).so,record/$(name))))

# krecord with the tests' own client too. Both libraries lie beside it.
TALLY = $(BUILD)/tests/tally
test-programs: $(TALLY)/krecord-tally $(TALLY)/libkrecord-tally.so $(TALLY)/libkrecord-locks.so

$(eval $(call preload_library,$(TALLY)/libkrecord-tally.so,tests/tally))
$(TALLY)/libkrecord-locks.so: | $(BUILD)/libkrecord-locks.so
	@mkdir -p $(@D)
	@ln -sf ../../$(@F) $@
$(TALLY)/krecord-tally: $(call objects_of,tests/tally/collector.c) $(RECORD_OBJECTS) \
		$(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(call quiet,LINK)$(LINK) -Wl,--wrap=collectors_init -o $@ $^ $(LIBS) $(LDLIBS)
