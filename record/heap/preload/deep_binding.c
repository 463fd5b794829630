/*
 * A library that is opened with RTLD_DEEPBIND calls glibc's free() past this one, even for what
 * strdup() got from here. glibc would abort on a guarded block, and a counted one would look lost.
 */
#include "record/heap/preload/guard_next.h"
#include "record/heap/preload/guard_state.h"
#include "record/heap/preload/imports.h"
#include "record/heap/preload/real.h"

#include <malloc.h>
#include <stdlib.h>

static void give_up_guards_and_scan(void)
{
    if (__atomic_exchange_n(&heap_settings.is_bypassed, true, __ATOMIC_RELAXED) || !heap_settle() ||
        !runtime_channel)
        return;
    __atomic_fetch_add(&heap_header()->processes_deeply_bound, 1, __ATOMIC_RELAXED);
}

struct opened_library {
    const struct link_map *map;
    struct rebinding functions[3];
};

static int rebind(struct dl_phdr_info *module, UNUSED size_t size, void *context)
{
    const struct opened_library *library = context;
    const ElfW(Phdr) *dynamic = module_segment(module, PT_DYNAMIC);
    if (!dynamic || module->dlpi_addr + dynamic->p_vaddr != (uintptr_t)library->map->l_ld)
        return 0;
    module_rebind(module, library->functions, ARRAY_COUNT(library->functions));
    return 1;
}

/* For the blocks that are guarded already. The library may have an allocator of its own. */
static OUT_OF_LINE void *open_and_rebind(const char *path, int flags)
{
    void *handle = NEXT(dlopen)(path, flags);
    struct opened_library library = {
        handle,
        {{"free", real.free, free},
         {"realloc", real.realloc, realloc},
         {"malloc_usable_size", real.malloc_usable_size, malloc_usable_size}}};
    if (!handle)
        return NULL;
    if (dlsym(handle, "free") == real.free)
        dl_iterate_phdr(rebind, &library);
    dlerror();
    return handle;
}

/* The loader finds any other by the caller's search path and directory. */
static bool is_same_for_any_caller(const char *path)
{
    bool has_slash = false;
    for (; *path && *path != '$'; path++)
        has_slash |= *path == '/';
    return has_slash && !*path;
}

/* The last call must be a jump, as the loader knows its caller by the return address. */
EXPORTED void *dlopen(const char *path, int flags)
{
    if (path && flags & RTLD_DEEPBIND) {
        give_up_guards_and_scan();
        if (LOAD(guard_pool.size) && is_same_for_any_caller(path))
            return open_and_rebind(path, flags);
    }
    return NEXT(dlopen)(path, flags);
}
