# libkrecord.so, the library behind krecord.h. It is loaded into other programs, so it is never
# sanitized and needs only the C library, of any version: see old-glibc.mk.

API_SONAME = libkrecord.so.1
API_OBJECTS := $(call objects_of,$(wildcard record/api/*.c))
# Names under which it stands in for gperftools' library, in a directory that is searched only on
# request.
API_ALIASES = libprofiler.so libprofiler.so.0

all: $(BUILD)/libkrecord.so $(API_ALIASES:%=$(BUILD)/gperftools/%)

$(API_OBJECTS): $(BUILD)/obj/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(call quiet,CC)$(COMPILE) -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -c -o $@ $<

# nodelete: the environment and a running recording refer to the library, even after dlclose().
$(BUILD)/libkrecord.so: $(API_OBJECTS) $(call objects_of,record/runtime/preload/unwinder_imports.c) \
		$(OLD_GLIBC_STUBS)
	$(call quiet,LINK)$(LINK_FOR_OLD_GLIBC) -Wl,-z,nodelete,-Bsymbolic,-soname,$(API_SONAME)
	@ln -sf libkrecord.so $(BUILD)/$(API_SONAME)

$(BUILD)/gperftools/%: | $(BUILD)/libkrecord.so
	@mkdir -p $(@D)
	@ln -sf ../libkrecord.so $@
