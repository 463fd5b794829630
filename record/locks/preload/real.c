#include "record/locks/preload/real.h"

#include "record/runtime/preload/runtime.h"

#include <errno.h>

void *real_functions[2 * REAL_FUNCTION_COUNT];

const char *single_threaded = "";

static int succeed(void)
{
    return 0;
}

static int unsupported(void)
{
    return ENOSYS;
}

static void resolve(size_t id, const char *name, UNUSED enum lock_kind kind)
{
    void *function = NULL;
#ifdef OLD_COND_VERSION
    if (dlvsym && kind == LOCK_COND && id != CALL_pthread_cond_clockwait) {
        function = dlvsym(RTLD_NEXT, name, NEW_COND_VERSION);
        STORE(real_functions[OLD_VERSION_OF(id)], dlvsym(RTLD_NEXT, name, OLD_COND_VERSION));
    }
#endif
    if (!function)
        function = dlsym(RTLD_NEXT, name);
    STORE(real_functions[id], function ? function : (void *)unsupported);
}

static void resolve_all(void)
{
#define X(name, kind) resolve(CALL_##name, #name, kind);
    UNCOUNTED_FUNCTIONS(X)
#undef X
#define X(name, kind, reason) resolve(CALL_##name, #name, kind);
    STANDARD_FUNCTIONS(X)
#undef X
    const char *flag = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    if (flag)
        single_threaded = flag;
}

void *real_resolve(size_t index)
{
    /* If the look-up has itself led here there is only one thread, so a lock need not be taken. */
    return runtime_look_up(resolve_all) ? LOAD(real_functions[index]) : (void *)succeed;
}

bool real_functions_are_known(void)
{
    return real_function(STANDARD_FUNCTION_COUNT - 1) != (void *)succeed;
}
