/* The definitions that the library's own stand in front of. */
#pragma once

#include "record/locks/preload/shared.h"
#include "record/runtime/preload/linkage.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <time.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int sem_clockwait(sem_t *, clockid_t, const struct timespec *);
#endif
#if !__GLIBC_PREREQ(2, 31)
int pthread_clockjoin_np(pthread_t, void **, clockid_t, const struct timespec *);
#endif

/* x86-64 keeps a second, older set of condition variable functions, with another layout. */
#ifdef __x86_64__
#define OLD_COND_VERSION FIRST_GLIBC_VERSION
#define NEW_COND_VERSION "GLIBC_2.3.2"
#define BOTH_VERSIONS(name)                                       \
    __typeof__(name) old_##name, new_##name;                      \
    __asm__(".symver old_" #name "," #name "@" OLD_COND_VERSION); \
    __asm__(".symver new_" #name "," #name "@@" NEW_COND_VERSION)
#endif

/* What longjmp() is in a fortified program. */
_Noreturn void __longjmp_chk(jmp_buf place, int value); /* NOLINT */

/* Those that are not counted, each with the kind of its lock. */
#define UNCOUNTED_FUNCTIONS(X)             \
    X(pthread_mutex_init, LOCK_MUTEX)      \
    X(pthread_mutex_destroy, LOCK_MUTEX)   \
    X(pthread_rwlock_init, LOCK_RWLOCK)    \
    X(pthread_rwlock_destroy, LOCK_RWLOCK) \
    X(pthread_cond_init, LOCK_COND)        \
    X(pthread_cond_destroy, LOCK_COND)     \
    X(sem_init, LOCK_SEMAPHORE)            \
    X(sem_destroy, LOCK_SEMAPHORE)         \
    X(pthread_getcpuclockid, LOCK_FUTEX)   \
    X(pthread_testcancel, LOCK_FUTEX)      \
    X(longjmp, LOCK_FUTEX)                 \
    X(_longjmp, LOCK_FUTEX)                \
    X(siglongjmp, LOCK_FUTEX)              \
    X(__longjmp_chk, LOCK_FUTEX)

enum {
    BEFORE_UNCOUNTED = STANDARD_FUNCTION_COUNT - 1,
#define X(name, kind) CALL_##name,
    UNCOUNTED_FUNCTIONS(X)
#undef X
    REAL_FUNCTION_COUNT
};

/* The functions by their ids, then their old versions. */
#define OLD_VERSION_OF(id) (REAL_FUNCTION_COUNT + (id))
extern INTERNAL void *real_functions[2 * REAL_FUNCTION_COUNT];

/* Points to glibc's own flag, once that has been looked up and if there is one. */
extern INTERNAL const char *single_threaded;

/* Looks them all up. Other libraries' constructors may lock before this one's has run. */
void *real_resolve(size_t index);

INLINE void *real_function(size_t index)
{
    void *function = LOAD(real_functions[index]);
    return LIKELY(function) ? function : real_resolve(index);
}

/* Looks them up if need be. False only for a call that the look-up itself has led to. */
bool real_functions_are_known(void);

#define KNOWN_REAL(name) ((__typeof__(&name))real_functions[CALL_##name])
#define REAL(name) ((__typeof__(&name))real_function(CALL_##name))
#define REAL_OLD(name) ((__typeof__(&name))real_function(OLD_VERSION_OF(CALL_##name)))
