/* The definitions that the library's own stand in front of. */
#pragma once

#include "record/locks/preload/shared.h"
#include "record/runtime/preload/linkage.h"

#include <pthread.h>
#include <semaphore.h>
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
#endif

/* The standard functions by their ids, then their old versions. */
#define OLD_VERSION_OF(id) (STANDARD_FUNCTION_COUNT + (id))
extern INTERNAL void *real_functions[2 * STANDARD_FUNCTION_COUNT];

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
