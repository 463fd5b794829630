# How the libraries that run inside other programs are linked, so that they load under glibc 2.17
# whichever glibc they were built with.
#
# Up to 2.34, functions moved from libdl and libpthread into libc. Asking for such a function's first
# version is not enough: the request then names libc.so.6, and a loader before 2.30 ends the program
# when it is not there. So the link takes them from stubs, which leaves requests for no version and
# no file, and has the real libdl and libpthread loaded.

MOVED_FROM_libdl.so.2 = dladdr dladdr1 dlclose dlerror dlinfo dlopen dlsym dlvsym
MOVED_FROM_libpthread.so.0 = $(addprefix pthread_,attr_getstack create detach getattr_np getspecific \
	join key_create key_delete mutex_trylock setspecific sigmask testcancel)
# These are wrapped, and ld 2.35 crashes on a wrapped name that nothing defines.
MOVED_FROM_libpthread.so.0 += pthread_once __pthread_key_create
OLD_GLIBC_STUBS = $(addprefix $(BUILD)/obj/stubs/,libdl.so.2 libpthread.so.0)

$(OLD_GLIBC_STUBS): scripts/make/old-glibc.mk $(BUILD)/settings
	@mkdir -p $(@D)
	$(call quiet,LINK)printf 'void %s(void) {}\n' $(MOVED_FROM_$(@F)) | \
		$(CC) -w -shared -fPIC -nostdlib -Wl,-soname,$(@F) -o $@ -x c -

# What is wrapped is what the compiler's unwinder calls: see record/runtime/preload/unwinder_imports.c.
LINK_FOR_OLD_GLIBC = $(CC) -shared $(CFLAGS) $(filter-out -static%,$(LDFLAGS)) -static-libgcc \
	-Wl,-z,now,-z,defs,--wrap=pthread_once,--wrap=__pthread_key_create,--wrap=_dl_find_object \
	-o $@ $(filter %.o,$^) -Wl,--push-state,--no-as-needed $(OLD_GLIBC_STUBS) -Wl,--pop-state
