/*
 * C++'s new and delete. libstdc++'s and libc++'s call malloc() and free(), which count, so those
 * are only passed on. jemalloc and tcmalloc have their own, which do not, and are counted here.
 */
#include "record/heap/preload/malloc.h"
#include "record/heap/preload/real.h"

#include <stdlib.h>

/* Every form takes at most three words, and ignores those that it does not have. */
typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

#define NOTHROW "RKSt9nothrow_t"
#define ALIGNED "St11align_val_t"

/* clang-format off */
#define NEW_FORMS(X) \
    X(new_one, "_Znwm", false) \
    X(new_many, "_Znam", false) \
    X(new_one_nothrow, "_Znwm" NOTHROW, false) \
    X(new_many_nothrow, "_Znam" NOTHROW, false) \
    X(new_one_aligned, "_Znwm" ALIGNED, true) \
    X(new_many_aligned, "_Znam" ALIGNED, true) \
    X(new_one_aligned_nothrow, "_Znwm" ALIGNED NOTHROW, true) \
    X(new_many_aligned_nothrow, "_Znam" ALIGNED NOTHROW, true)
#define DELETE_FORMS(X) \
    X(delete_one, "_ZdlPv", false) \
    X(delete_many, "_ZdaPv", false) \
    X(delete_one_sized, "_ZdlPvm", false) \
    X(delete_many_sized, "_ZdaPvm", false) \
    X(delete_one_nothrow, "_ZdlPv" NOTHROW, false) \
    X(delete_many_nothrow, "_ZdaPv" NOTHROW, false) \
    X(delete_one_aligned, "_ZdlPv" ALIGNED, true) \
    X(delete_many_aligned, "_ZdaPv" ALIGNED, true) \
    X(delete_one_sized_aligned, "_ZdlPvm" ALIGNED, true) \
    X(delete_many_sized_aligned, "_ZdaPvm" ALIGNED, true) \
    X(delete_one_aligned_nothrow, "_ZdlPv" ALIGNED NOTHROW, true) \
    X(delete_many_aligned_nothrow, "_ZdaPv" ALIGNED NOTHROW, true)

#define X(name, symbol, aligned) FORM_##name,
enum form { NEW_FORMS(X) DELETE_FORMS(X) FORM_COUNT };
#undef X
#define X(name, symbol, aligned) {symbol, aligned},
static const struct { const char *symbol; bool aligned; } forms[] = {NEW_FORMS(X) DELETE_FORMS(X)};
#undef X
/* clang-format on */

/* The next definition of each form is in one of these; in neither if the program has none. */
static void *passed_on[FORM_COUNT], *counted_here[FORM_COUNT];
static bool forms_are_known;

/* Some of jemalloc's do, by version. Only trying tells. */
static bool calls_wrappers(enum form form, new_function *next)
{
    const enum form first = forms[form].aligned ? FORM_delete_one_aligned : FORM_delete_one;
    delete_function *delete = dlsym(RTLD_NEXT, forms[first + form % 2].symbol);
    const uint64_t bytes_left = heap_self.bytes_left;
    const uintptr_t alignment = 64;
    STORE(heap_self.bytes_left, UINT64_MAX);
    void *block = next(alignment, alignment, alignment);
    const bool was_seen = LOAD(heap_self.bytes_left) != UINT64_MAX;
    STORE(heap_self.bytes_left, bytes_left);
    if (delete)
        delete (block, alignment, 0);
    return was_seen;
}

static void look_up(void)
{
    for (enum form form = 0; form < FORM_COUNT; form++) {
        void *next = dlsym(RTLD_NEXT, forms[form].symbol);
        const bool is_unseen = address_span_holds(real.module, (uintptr_t)next) &&
                               (form >= FORM_delete_one || !calls_wrappers(form, next));
        STORE((is_unseen ? counted_here : passed_on)[form], next);
    }
    STORE_RELEASE(forms_are_known, true);
}

void operators_find(void)
{
    if (!LOAD_ACQUIRE(forms_are_known) && real_find())
        runtime_look_up(look_up);
}

/* That of the C++ library which the caller's module brought with it, or NULL. */
static new_function *find_private_new(enum form form, uintptr_t site)
{
    Dl_info caller;
    const char *const modules[] = {dladdr((void *)site, &caller) ? caller.dli_fname : "",
                                   "libstdc++.so.6", "libc++.so.1"};
    for (size_t i = 0; i < ARRAY_COUNT(modules); i++) {
        void *module = *modules[i] ? dlopen(modules[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
        new_function *function = module ? dlsym(module, forms[form].symbol) : NULL;
        if (function)
            return function;
    }
    return NULL;
}

/*
 * A C program has loaded C++ code, whose library is hidden from us. Only when memory runs out is
 * that needed, to call the program's handler or to throw.
 */
static void *new_without_library(size_t size, uintptr_t second, uintptr_t third, enum form form,
                                 uintptr_t site)
{
    void *block = forms[form].aligned ? aligned_alloc(second, (size + second - 1) & -second ?: size)
                                      : malloc(size);
    new_function *function = block ? NULL : find_private_new(form, site);
    return function ? function(size, second, third) : block;
}

static OUT_OF_LINE void *new_slowly(size_t size, uintptr_t second, uintptr_t third, enum form form,
                                    uintptr_t site)
{
    operators_find();
    new_function *next = LOAD(passed_on[form]);
    if (next)
        return next(size, second, third);
    next = LOAD(counted_here[form]);
    if (!next)
        return new_without_library(size, second, third, form, site);
    void *guarded = allocate_guarded(size, forms[form].aligned ? second : 0, REQUEST_MEMALIGN);
    if (guarded)
        return guarded;
    const bool counted = !request_passes(size) && heap_settle() && request_is_counted(size);
    void *block = next(size, second, third);
    return counted ? block_count(block, size) : block;
}

static OUT_OF_LINE void delete_slowly(void *block, uintptr_t second, uintptr_t third,
                                      enum form form)
{
    if (guard_owns(block) && LOAD(counted_here[form])) {
        free_slowly(block);
        return;
    }
    operators_find();
    delete_function *next = LOAD(counted_here[form]);
    if (next)
        block_release(block);
    next = next ?: (delete_function *)LOAD(passed_on[form]);
    if (next)
        next(block, second, third);
    else
        free(block);
}

#define X(name, symbol, aligned)                                                                   \
    EXPORTED new_function name __asm__(symbol);                                                    \
    void *name(size_t size, uintptr_t second, uintptr_t third)                                     \
    {                                                                                              \
        new_function *next = LOAD(passed_on[FORM_##name]);                                         \
        if (next ||                                                                                \
            ((next = LOAD(counted_here[FORM_##name])) && !guard_is_due() && request_passes(size))) \
            return next(size, second, third);                                                      \
        return new_slowly(size, second, third, FORM_##name, CALL_SITE);                            \
    }
NEW_FORMS(X)
#undef X

#define X(name, symbol, aligned)                                                                \
    EXPORTED delete_function name __asm__(symbol);                                              \
    void name(void *block, uintptr_t second, uintptr_t third)                                   \
    {                                                                                           \
        delete_function *next = LOAD(passed_on[FORM_##name]);                                   \
        if (next || ((next = LOAD(counted_here[FORM_##name])) && !block_may_be_watched(block))) \
            next(block, second, third);                                                         \
        else                                                                                    \
            delete_slowly(block, second, third, FORM_##name);                                   \
    }
DELETE_FORMS(X)
#undef X
