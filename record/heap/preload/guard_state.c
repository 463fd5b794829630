/* Guards begin once nothing stands in their way, and look at the live blocks a last time at exit.
 */
#include "record/heap/preload/guard_state.h"

#include "record/heap/preload/guard_next.h"
#include "record/heap/preload/guard_padding.h"
#include "record/heap/preload/guard_signals.h"

#include <link.h>
#include <string.h>

enum guard_phase guard_phase;
THREAD_LOCAL struct guard_thread guard_self;

/* These take a block from malloc() straight to the allocator, which would choke on one of ours. */
static const char *const bypassing_functions[] = {
    "dallocx", "sdallocx",      "rallocx",    "xallocx",        "sallocx",
    "tc_free", "tc_free_sized", "tc_realloc", "tc_malloc_size", "MallocExtension_GetAllocatedSize"};
static bool is_bypassed;

/* The loader has made most of these absolute, but not the vDSO's. */
static const void *dynamic_table(const struct dl_phdr_info *module, const ElfW(Dyn) * entry,
                                 long tag)
{
    for (; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (const void *)(entry->d_un.d_ptr < module->dlpi_addr
                                      ? module->dlpi_addr + entry->d_un.d_ptr
                                      : entry->d_un.d_ptr);
    return NULL;
}

/* The second word of either kind of hash table is a count of symbols that takes in the imports. */
static int imports_function(struct dl_phdr_info *module, UNUSED size_t size, void *name)
{
    const ElfW(Dyn) *entries = NULL;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entries = (const ElfW(Dyn) *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
    if (!entries)
        return false;
    const uint32_t *hash =
        dynamic_table(module, entries, DT_HASH) ?: dynamic_table(module, entries, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_table(module, entries, DT_SYMTAB);
    const char *names = dynamic_table(module, entries, DT_STRTAB);
    for (size_t i = 1; hash && symbols && names && i < hash[1]; i++)
        if (symbols[i].st_shndx == SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return true;
    return false;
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
