/* Guards begin once nothing stands in their way, and look at the live blocks a last time at exit.
 */
#include "record/heap/preload/guard_state.h"

#include "record/heap/preload/guard_next.h"
#include "record/heap/preload/guard_padding.h"
#include "record/heap/preload/guard_signals.h"
#include "record/heap/preload/imports.h"

enum guard_phase guard_phase;
THREAD_LOCAL struct guard_thread guard_self;

/* These take a block from malloc() straight to the allocator, which would choke on one of ours. */
static const char *const bypassing_functions[] = {"tc_cfree",
                                                  "tc_delete",
                                                  "tc_delete_sized",
                                                  "tc_deletearray",
                                                  "tc_deletearray_sized",
                                                  "dallocx",
                                                  "sdallocx",
                                                  "rallocx",
                                                  "xallocx",
                                                  "sallocx",
                                                  "tc_free",
                                                  "tc_free_sized",
                                                  "tc_realloc",
                                                  "tc_malloc_size",
                                                  "MallocExtension_GetAllocatedSize"};
static bool is_bypassed;

static int imports_function(struct dl_phdr_info *module, UNUSED size_t size, void *name)
{
    return module_imports(module, name);
}

static void look_for_bypass(void)
{
    for (size_t i = 0; i < ARRAY_COUNT(bypassing_functions) && !is_bypassed; i++)
        is_bypassed = dlsym(RTLD_NEXT, bypassing_functions[i]) &&
                      dl_iterate_phdr(imports_function, (void *)bypassing_functions[i]);
}

static enum guard_phase begin(void)
{
    if (!heap_settle() || !runtime_channel || runtime_process.foreign ||
        LOAD(guard_shared()->mode) == GUARD_OFF)
        return GUARDS_UNWANTED;
    runtime_look_up(look_for_bypass);
    if (is_bypassed)
        GUARD_COUNT(guard_shared(), processes_bypassing, 1);
    if (is_bypassed || !guard_signals_take_over())
        return GUARDS_UNWANTED;
    guard_page_bytes = system_page_bytes();
    return LOAD(guard_shared()->mode) == GUARD_ALL ? GUARDS_ALL : GUARDS_SAMPLE;
}

__attribute__((constructor)) static void start_guards(void)
{
    next_function(0);
    STORE_RELEASE(guard_phase, begin());
}

static void check_at_exit(const struct guard_place *place)
{
    padding_check(place, CAUGHT_AT_EXIT);
}

__attribute__((destructor)) static void end_guards(void)
{
    pool_each_live(check_at_exit);
}
