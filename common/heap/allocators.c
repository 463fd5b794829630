#include "common/heap/allocators.h"

#include "common/base/text.h"
#include "common/render/short_name.h"

#include <fnmatch.h>

enum wrapper_verdict {
    NOT_JUDGED,
    IS_WRAPPER,
    IS_CALLER
};

/* clang-format off */
static const char *const allocator_modules[] = {"libjemalloc", "libtcmalloc", "libmimalloc",
                                                "libkrecord-", NULL};
static const char *const allocator_functions[] = {"operator new", "__rust_alloc", "__rust_realloc",
                                                  "__rdl_", "__rustc::__r", NULL};

/* Each is some project's own name for malloc(). A wider net would catch the callers too. */
static const char *const wrappers[] = {
    "x[mc]alloc", "xrealloc", "xreallocarray", "xzalloc", "xstrdup", "xstrndup", "xmemdup",
    "alloc::*", "<alloc::*", "<* as alloc::*", "hashbrown::*", "runtime.*",
    "g_malloc*", "g_realloc*", "g_strdup*", "g_slice_alloc*", "CRYPTO_*alloc", "sqlite3*[Aa]lloc*",
    "z[mc]alloc*", "zrealloc*", "ztry*alloc*", "my_malloc", "my_realloc", "my_multi_malloc",
    "my_large_malloc", "palloc*", "repalloc*", "MemoryContextAlloc*", "AllocSet*",
    "PyMem_*", "_PyMem_*", "PyObject_*alloc", "_PyObject_*alloc", "os::malloc", "os::realloc",
    "AllocateHeap", "je_*", "tc_*alloc*", "tc_new*", "tcmalloc::*",
    "malloc", "calloc", "realloc", "_int_*alloc", "sysmalloc*", "__mem*", NULL,
};
/* clang-format on */

static bool has_prefix_among(const char *text, const char *const *prefixes)
{
    while (*prefixes && !string_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool is_allocator(const struct profile *profile, uint32_t index)
{
    const struct function *function = &profile->functions.items[index];
    return has_prefix_among(function->name, allocator_functions) ||
           has_prefix_among(profile->modules.items[function->module].name, allocator_modules);
}

uint32_t stack_without_allocator(const struct profile *profile, uint32_t stack)
{
    while (profile->stacks.items[stack].parent > STACK_DAMAGED &&
           is_allocator(profile, frame_outermost(profile, stack_frame(profile, stack))->function))
        stack = profile->stacks.items[stack].parent;
    return stack;
}

void allocation_finder_init(struct allocation_finder *finder, const struct profile *profile)
{
    site_finder_init(&finder->sites, profile);
    finder->verdicts = NEW_ARRAY(uint8_t, profile->functions.count);
}

void allocation_finder_deinit(struct allocation_finder *finder)
{
    site_finder_deinit(&finder->sites);
    free(finder->verdicts);
}

static bool is_wrapper(const struct profile *profile, uint32_t function)
{
    const char *name = profile->functions.items[function].name;
    AUTO_BUFFER struct buffer bare = {0};
    bare_name_append(&bare, name);
    for (const char *const *pattern = wrappers; *pattern; pattern++)
        if (fnmatch(*pattern, **pattern == '<' ? name : buffer_string(&bare), 0) == 0)
            return true;
    return is_allocator(profile, function);
}

static bool is_caller(struct allocation_finder *finder, uint32_t location)
{
    const struct profile *profile = finder->sites.profile;
    const uint32_t function = profile->locations.items[location].function;
    if (!site_is_own(&finder->sites, location))
        return false;
    if (finder->verdicts[function] == NOT_JUDGED)
        finder->verdicts[function] = is_wrapper(profile, function) ? IS_WRAPPER : IS_CALLER;
    return finder->verdicts[function] == IS_CALLER;
}

/* The entry point is the program's by its file, but says nothing of who wanted the memory. */
static bool is_entry_point(const struct profile *profile, uint32_t stack)
{
    const uint32_t function = frame_outermost(profile, stack_frame(profile, stack))->function;
    return string_equal(profile->functions.items[function].name, "_start");
}

static uint32_t find_caller(struct allocation_finder *finder, uint32_t stack)
{
    const struct profile *profile = finder->sites.profile;
    for (uint32_t at = stack; at > STACK_DAMAGED && !is_entry_point(profile, at);
         at = profile->stacks.items[at].parent) {
        const struct frame *frame = stack_frame(profile, at);
        for (uint32_t level = 0; level < frame->location_count; level++)
            if (is_caller(finder, frame->first_location + level))
                return frame->first_location + level;
    }
    const struct frame *leaf = stack_frame(profile, stack);
    return leaf->first_location + leaf->location_count - 1;
}

uint32_t allocation_site(struct allocation_finder *finder, uint32_t stack)
{
    if (!id_map_get(&finder->sites.by_stack, stack))
        site_finder_place(&finder->sites, stack, find_caller(finder, stack));
    return site_of_stack(&finder->sites, stack);
}
