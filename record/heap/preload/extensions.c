/* These only count. Guards stand aside for a program that frees this way: see guard_state.c. */
#include "record/heap/preload/extensions.h"

#include "record/heap/preload/blocks.h"
#include "record/heap/preload/imports.h"
#include "record/heap/preload/real.h"

/* Every one takes at most three words, and ignores those that it does not have. */
typedef uintptr_t word;
typedef word any_function(word a, word b, word c);

/* clang-format off */
#define NEW_FORMS(X, name) X(name, allocate, a) X(name##_nothrow, allocate, a) \
    X(name##_aligned, allocate, a) X(name##_aligned_nothrow, allocate, a)
#define DELETE_FORMS(X, name) X(name, release, 0) X(name##_nothrow, release, 0) \
    X(name##_sized, release, 0) X(name##_aligned, release, 0) \
    X(name##_aligned_nothrow, release, 0) X(name##_sized_aligned, release, 0)
/* Each with what it does, and the size that it asks for. */
#define EXTENSIONS(X) \
    X(mallocx, allocate, a) X(rallocx, move, b) X(xallocx, resize, b + c) \
    X(dallocx, release, 0) X(sdallocx, release, 0) \
    X(tc_malloc, allocate, a) X(tc_malloc_skip_new_handler, allocate, a) \
    X(tc_calloc, allocate, a * b) X(tc_memalign, allocate, b) X(tc_valloc, allocate, a) \
    X(tc_pvalloc, allocate, a) X(tc_posix_memalign, allocate_into, c) X(tc_realloc, move, b) \
    X(tc_free, release, 0) X(tc_free_sized, release, 0) X(tc_cfree, release, 0) \
    NEW_FORMS(X, tc_new) NEW_FORMS(X, tc_newarray) \
    DELETE_FORMS(X, tc_delete) DELETE_FORMS(X, tc_deletearray)

#define X(name, action, size) EXTENSION_##name,
enum extension { EXTENSIONS(X) EXTENSION_COUNT };
#undef X
#define X(name, action, size) static any_function wrap_##name;
EXTENSIONS(X)
#undef X
#define X(name, action, size) {#name, NULL, wrap_##name},
static struct rebinding extensions[] = {EXTENSIONS(X)};
#undef X
/* clang-format on */

INLINE void count(word block, size_t size)
{
    if (!request_passes(size) && request_is_counted(size))
        block_count((void *)block, size);
}

INLINE struct table_entry take(word block)
{
    return block_may_be_watched((void *)block) ? block_take((void *)block)
                                               : (struct table_entry){0};
}

INLINE word allocate(any_function *next, word a, word b, word c, size_t size)
{
    const word block = next(a, b, c);
    count(block, size);
    return block;
}

INLINE word allocate_into(any_function *next, word a, word b, word c, size_t size)
{
    const word failure = next(a, b, c);
    if (!(int)failure)
        count(*(word *)a, size);
    return failure;
}

INLINE word release(any_function *next, word a, word b, word c, UNUSED size_t size)
{
    if (block_may_be_watched((void *)a))
        block_release((void *)a);
    return next(a, b, c);
}

INLINE word move(any_function *next, word a, word b, word c, size_t size)
{
    const struct table_entry taken = take(a);
    const word block = next(a, b, c);
    if (!block && size) {
        block_put_back(taken);
        return 0;
    }
    block_count_free(taken);
    count(block, size);
    return block;
}

/* In place. It returns the room that there is, which is less than `b` if it could not grow. */
INLINE word resize(any_function *next, word a, word b, word c, size_t size)
{
    const word room = next(a, b, c);
    if (room >= b) {
        block_count_free(take(a));
        count(a, MIN(room, size < b ? room : size));
    }
    return room;
}

#define X(name, action, size)                                            \
    static word wrap_##name(word a, word b, word c)                      \
    {                                                                    \
        return action(extensions[EXTENSION_##name].real, a, b, c, size); \
    }
EXTENSIONS(X)
#undef X

/* A library's constructors have run by now, and their blocks may hold pointers. */
static int rebind(struct dl_phdr_info *module, UNUSED size_t size, UNUSED void *context)
{
    if (module_rebind(module, extensions, EXTENSION_COUNT) && *module->dlpi_name)
        STORE(heap_process.has_unseen_blocks, true);
    return 0;
}

static void look_up(void)
{
    for (struct rebinding *one = extensions; one < extensions + EXTENSION_COUNT; one++) {
        void *next = dlsym(RTLD_NEXT, one->name);
        one->real = address_span_holds(real.module, (uintptr_t)next) ? next : NULL;
    }
}

void extensions_wrap(void)
{
    const bool is_glibcs = address_span_holds(real.module, (uintptr_t)real.exit_now);
    if (!is_glibcs && runtime_look_up(look_up))
        dl_iterate_phdr(rebind, NULL);
}
