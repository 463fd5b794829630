#include "record/preload/real.h"

#include <dlfcn.h>
#include <errno.h>

void *real_functions[2 * STANDARD_FUNCTION_COUNT];

const char *single_threaded = "";
void *real_find_object;

/* Volatile, because the compiler is told that dlsym() never calls back. */
static THREAD_LOCAL volatile bool resolving;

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
    if (kind == LOCK_COND && id != CALL_pthread_cond_clockwait) {
        function = dlvsym(RTLD_NEXT, name, NEW_COND_VERSION);
        STORE(real_functions[OLD_VERSION_OF(id)], dlvsym(RTLD_NEXT, name, OLD_COND_VERSION));
    }
#endif
    if (!function)
        function = dlsym(RTLD_NEXT, name);
    STORE(real_functions[id], function ? function : (void *)unsupported);
}

void *real_resolve(size_t index)
{
    /* Before glibc 2.34 dlsym() allocates, and the allocator may lock. There is one thread then. */
    if (resolving)
        return (void *)succeed;
    const int saved_errno = errno;
    resolving = true;
#define X(name, kind, reason) resolve(CALL_##name, #name, kind);
    STANDARD_FUNCTIONS(X)
#undef X
    const char *flag = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    if (flag)
        single_threaded = flag;
    STORE(real_find_object, dlsym(RTLD_DEFAULT, "_dl_find_object"));
    dlerror();
    resolving = false;
    errno = saved_errno;
    return LOAD(real_functions[index]);
}

bool real_functions_are_known(void)
{
    real_function(STANDARD_FUNCTION_COUNT - 1);
    return !resolving;
}
