/* The C library's functions that lock, wake or wait, and the words for kinds and reasons. */
#pragma once

#include "common/format/lock_records.h"

/* Name, kind of lock (LOCK_FUTEX if it has none), and the reason if it can wait. */
#define STANDARD_FUNCTIONS(X)                             \
    X(pthread_mutex_lock, LOCK_MUTEX, WAIT_LOCK)          \
    X(pthread_mutex_timedlock, LOCK_MUTEX, WAIT_LOCK)     \
    X(pthread_mutex_clocklock, LOCK_MUTEX, WAIT_LOCK)     \
    X(pthread_mutex_trylock, LOCK_MUTEX, WAIT_OTHER)      \
    X(pthread_mutex_unlock, LOCK_MUTEX, WAIT_OTHER)       \
    X(pthread_cond_wait, LOCK_COND, WAIT_COND)            \
    X(pthread_cond_timedwait, LOCK_COND, WAIT_COND)       \
    X(pthread_cond_clockwait, LOCK_COND, WAIT_COND)       \
    X(pthread_cond_signal, LOCK_COND, WAIT_OTHER)         \
    X(pthread_cond_broadcast, LOCK_COND, WAIT_OTHER)      \
    X(pthread_rwlock_rdlock, LOCK_RWLOCK, WAIT_LOCK)      \
    X(pthread_rwlock_timedrdlock, LOCK_RWLOCK, WAIT_LOCK) \
    X(pthread_rwlock_clockrdlock, LOCK_RWLOCK, WAIT_LOCK) \
    X(pthread_rwlock_tryrdlock, LOCK_RWLOCK, WAIT_OTHER)  \
    X(pthread_rwlock_wrlock, LOCK_RWLOCK, WAIT_LOCK)      \
    X(pthread_rwlock_timedwrlock, LOCK_RWLOCK, WAIT_LOCK) \
    X(pthread_rwlock_clockwrlock, LOCK_RWLOCK, WAIT_LOCK) \
    X(pthread_rwlock_trywrlock, LOCK_RWLOCK, WAIT_OTHER)  \
    X(pthread_rwlock_unlock, LOCK_RWLOCK, WAIT_OTHER)     \
    X(sem_wait, LOCK_SEMAPHORE, WAIT_LOCK)                \
    X(sem_timedwait, LOCK_SEMAPHORE, WAIT_LOCK)           \
    X(sem_clockwait, LOCK_SEMAPHORE, WAIT_LOCK)           \
    X(sem_trywait, LOCK_SEMAPHORE, WAIT_OTHER)            \
    X(sem_post, LOCK_SEMAPHORE, WAIT_OTHER)               \
    X(pthread_spin_lock, LOCK_SPINLOCK, WAIT_LOCK)        \
    X(pthread_spin_trylock, LOCK_SPINLOCK, WAIT_OTHER)    \
    X(pthread_spin_unlock, LOCK_SPINLOCK, WAIT_OTHER)     \
    X(pthread_barrier_wait, LOCK_BARRIER, WAIT_LOCK)      \
    X(pthread_join, LOCK_FUTEX, WAIT_JOIN)                \
    X(pthread_timedjoin_np, LOCK_FUTEX, WAIT_JOIN)        \
    X(pthread_clockjoin_np, LOCK_FUTEX, WAIT_JOIN)        \
    X(sleep, LOCK_FUTEX, WAIT_SLEEP)                      \
    X(usleep, LOCK_FUTEX, WAIT_SLEEP)                     \
    X(nanosleep, LOCK_FUTEX, WAIT_SLEEP)                  \
    X(clock_nanosleep, LOCK_FUTEX, WAIT_SLEEP)

/* These numbers are not part of the file format. */
enum standard_function_id {
#define X(name, kind, reason) CALL_##name,
    STANDARD_FUNCTIONS(X)
#undef X
    STANDARD_FUNCTION_COUNT
};

struct standard_function {
    const char *name;
    enum lock_kind kind;
    enum wait_reason reason; /* WAIT_OTHER if it never waits */
};

extern const struct standard_function standard_functions[STANDARD_FUNCTION_COUNT];

/* NULL if the name is none of them. */
const struct standard_function *standard_function_find(const char *name);

/* Values from a later version of the format read as "futex" and "other". */
const char *lock_kind_name(enum lock_kind kind);
const char *wait_reason_name(enum wait_reason reason);

/* Whether only a holder can make a thread wait for it. */
static inline bool lock_kind_excludes(enum lock_kind kind)
{
    return kind == LOCK_MUTEX || kind == LOCK_RWLOCK || kind == LOCK_SPINLOCK ||
           kind == LOCK_MONITOR;
}

/* Without the prefixes of a C library's inner names. */
const char *public_name(const char *function);
/* Each of the names ends with a comma, after a star if it is a prefix. NULL is in no list. */
bool name_is_listed(const char *names, const char *name);
