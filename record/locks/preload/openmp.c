/*
 * OpenMP critical sections, as GCC compiles them. libgomp has no way to try one, so a section is
 * taken to be contended if another thread has asked for it and not yet left.
 */
#include "record/locks/preload/holds.h"
#include "record/locks/preload/waits.h"
#include "record/runtime/preload/side_stack.h"

#include <dlfcn.h>
#include <errno.h>

enum entry {
    START,
    END,
    NAME_START,
    NAME_END,
    ENTRY_COUNT
};

typedef void entry_function(void **name);

/* Stands for the one lock of all unnamed sections, and gives it its name in reports. */
EXPORTED void *omp_critical;

static void *entries[ENTRY_COUNT];

/* libgomp may have come with a plug-in, outside the global scope. The handle keeps it loaded. */
static void resolve(void *site)
{
    static const char *const names[ENTRY_COUNT] = {"GOMP_critical_start", "GOMP_critical_end",
                                                   "GOMP_critical_name_start",
                                                   "GOMP_critical_name_end"};
    const int saved_errno = errno;
    Dl_info found;
    void *start = dlsym(RTLD_NEXT, names[START]);
    void *scope = NULL;
    if (dladdr(start ? start : site, &found))
        scope = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    for (size_t i = ENTRY_COUNT; i-- > 0;) {
        void *unset = NULL;
        __atomic_compare_exchange_n(&entries[i], &unset, dlsym(scope ? scope : RTLD_NEXT, names[i]),
                                    false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    }
    dlerror();
    errno = saved_errno;
}

/* The entries without a name ignore the argument. */
static void forward(enum entry entry, void **name)
{
    entry_function *function = (entry_function *)LOAD(entries[entry]);
    if (function)
        function(name);
}

static uint32_t *askers_of(uint64_t key)
{
    return &process.critical_askers[key_index(key, QUEUE_BITS)];
}

static void enter(enum entry entry, void **name, uint64_t site)
{
    const struct call call = {CALL_OMP_CRITICAL, LOCK_KEY(name, KIND_CRITICAL), site};
    if (!LOAD_ACQUIRE(entries[START]))
        side_stack_run_once(resolve, (void *)(uintptr_t)site);
    if (__atomic_fetch_add(askers_of(call.key), 1, __ATOMIC_RELAXED) == 0) {
        forward(entry, name);
        note_acquired(call);
        return;
    }
    BEGIN_WAIT(wait, call);
    forward(entry, name);
    wait_end(&wait, WAIT_SUCCEEDED);
    note_acquired_slowly(call.function, call.key, site, false);
}

static void leave(enum entry entry, void **name, uint64_t site)
{
    const uint64_t key = LOCK_KEY(name, KIND_CRITICAL);
    const struct release release = release_begin(key);
    if (LOAD(*askers_of(key))) /* not so in a child that was forked inside the section */
        __atomic_fetch_sub(askers_of(key), 1, __ATOMIC_RELAXED);
    forward(entry, name);
    release_end(&release, key, site);
}

void GOMP_critical_start(void), GOMP_critical_end(void);
entry_function GOMP_critical_name_start, GOMP_critical_name_end;

EXPORTED void GOMP_critical_start(void)
{
    enter(START, &omp_critical, CALL_SITE);
}

EXPORTED void GOMP_critical_end(void)
{
    leave(END, &omp_critical, CALL_SITE);
}

EXPORTED void GOMP_critical_name_start(void **name)
{
    enter(NAME_START, name, CALL_SITE);
}

EXPORTED void GOMP_critical_name_end(void **name)
{
    leave(NAME_END, name, CALL_SITE);
}
