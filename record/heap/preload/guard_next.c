#include "record/heap/preload/guard_next.h"

#include <errno.h>

void *next_functions[NEXT_FUNCTION_COUNT];

static long unsupported(void)
{
    errno = ENOSYS;
    return -1;
}

static void resolve(enum next_function function)
{
    static const char *const names[] = {
#define X(name, check) #name,
        CHECKED_CALLS(X) OTHER_CALLS(X)
#undef X
    };
    void *found = dlsym(RTLD_NEXT, names[function]);
    STORE(next_functions[function], found ? found : (void *)unsupported);
}

static void resolve_all(void)
{
    for (enum next_function function = 0; function < NEXT_FUNCTION_COUNT; function++)
        resolve(function);
}

/* A look-up may start an allocator, which reads its settings. It needs an answer all the same. */
void *next_resolve(enum next_function function)
{
    if (!runtime_look_up(resolve_all))
        resolve(function);
    return LOAD(next_functions[function]);
}
