#include "common/locks/functions.h"

#include "common/base/text.h"

const struct standard_function standard_functions[STANDARD_FUNCTION_COUNT] = {
#define X(name, kind, reason) {#name, kind, reason},
    STANDARD_FUNCTIONS(X)
#undef X
};

const struct standard_function *standard_function_find(const char *name)
{
    for (size_t i = 0; i < STANDARD_FUNCTION_COUNT; i++)
        if (string_equal(standard_functions[i].name, name))
            return &standard_functions[i];
    return NULL;
}

const char *lock_kind_name(enum lock_kind kind)
{
    static const char *const names[LOCK_KIND_COUNT] = {
        [LOCK_FUTEX] = "futex",       [LOCK_MUTEX] = "mutex",     [LOCK_RWLOCK] = "rwlock",
        [LOCK_MONITOR] = "monitor",   [LOCK_COND] = "cond",       [LOCK_SEMAPHORE] = "semaphore",
        [LOCK_SPINLOCK] = "spinlock", [LOCK_BARRIER] = "barrier",
    };
    return names[kind < LOCK_KIND_COUNT ? kind : LOCK_FUTEX];
}

const char *wait_reason_name(enum wait_reason reason)
{
    static const char *const names[WAIT_REASON_COUNT] = {
        [WAIT_OTHER] = "other",       [WAIT_LOCK] = "lock", [WAIT_COND] = "cond",
        [WAIT_SLEEP] = "sleep",       [WAIT_JOIN] = "join", [WAIT_IO] = "io",
        [WAIT_RUNQUEUE] = "runqueue",
    };
    return names[reason < WAIT_REASON_COUNT ? reason : WAIT_OTHER];
}

const char *public_name(const char *function)
{
    for (;;) {
        function += strspn(function, "_");
        if (!string_starts_with(function, "GI_") && !string_starts_with(function, "libc_"))
            return function;
        function = strchr(function, '_');
    }
}

bool name_is_listed(const char *names, const char *name)
{
    for (; name && *names; names = strchr(names, ',') + 1) {
        const size_t length = strcspn(names, "*,");
        if (strncmp(names, name, length) == 0 && (names[length] == '*' || !name[length]))
            return true;
    }
    return false;
}
