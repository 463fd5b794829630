# libkrecord-locks.so, which exact mode loads into the target. It is never sanitized, and has a
# private copy of the unwinder so that it brings no other library with it. It also loads under
# an older glibc, which has some of its functions in libdl and libpthread: see old_glibc.h.

PRELOAD_OBJECTS := $(call objects_of,$(wildcard record/preload/*.c))

all: $(BUILD)/libkrecord-locks.so

$(PRELOAD_OBJECTS): $(BUILD)/obj/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(call quiet,CC)$(COMPILE) -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -fno-lto \
		-c -o $@ $<

$(BUILD)/libkrecord-locks.so: $(PRELOAD_OBJECTS) record/preload/versions.map
	$(call quiet,LINK)$(CC) -shared -pthread $(CFLAGS) $(filter-out -static%,$(LDFLAGS)) \
		-static-libgcc -Wl,-z,now,-z,defs,--version-script=record/preload/versions.map \
		-Wl,--wrap=pthread_once,--wrap=__pthread_key_create,--wrap=_dl_find_object \
		-o $@ $(PRELOAD_OBJECTS) -Wl,--push-state,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0 \
		-Wl,--pop-state
