/* Mutexes, read-write locks and spinlocks. Each is tried first; only if that fails is it timed. */
#include "record/locks/preload/free_mutex.h"
#include "record/locks/preload/holds.h"
#include "record/locks/preload/waits.h"

#include <errno.h>

/* Bits of glibc's mutex kind. Static initialisers spell them out, so they cannot change. */
#define MUTEX_TYPE_MASK 3
#define MUTEX_ROBUST 16
#define OWNER_MASK 0x3fffffff

static bool acquired(int result)
{
    return result == 0 || result == EOWNERDEAD;
}

static int end_lock_wait(const struct wait *wait, int result)
{
    wait_end(wait, wait_outcome_of(result));
    if (acquired(result))
        note_acquired_slowly(wait->call.function, wait->call.key, wait->call.site, false);
    return result;
}

INLINE int count_attempt(struct call call, int result)
{
    if (LIKELY(acquired(result)))
        note_acquired(call);
    else
        note_call(call.function);
    return result;
}

/* `blocking` is evaluated between the two. */
#define TIMED(call, blocking)              \
    ({                                     \
        BEGIN_WAIT(wait_, call);           \
        end_lock_wait(&wait_, (blocking)); \
    })

#define TRY_THEN_WAIT(call, attempt, blocking)                                            \
    ({                                                                                    \
        const int tried_ = (attempt);                                                     \
        LIKELY(acquired(tried_)) ? count_attempt(call, tried_) : TIMED(call, (blocking)); \
    })

#define RELEASE(call, unlock)                                      \
    ({                                                             \
        const struct release release_ = release_begin((call).key); \
        const int result_ = (unlock);                              \
        note_call((call).function);                                \
        if (result_ == 0)                                          \
            release_end(&release_, (call).key, (call).site);       \
        result_;                                                   \
    })

/* glibc's trylock leaves an unrecoverable robust mutex locked, so those are only looked at. */
INLINE bool must_not_try(const pthread_mutex_t *mutex)
{
    return LOAD(mutex->__data.__kind) & MUTEX_ROBUST;
}

INLINE bool looks_free(const pthread_mutex_t *mutex)
{
    return (LOAD(mutex->__data.__lock) & OWNER_MASK) == 0 ||
           ((LOAD(mutex->__data.__kind) & MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE &&
            (uint32_t)LOAD(mutex->__data.__owner) == self.mutex_owner);
}

#define LOCK_MUTEX_BY(call, mutex, blocking)                                                  \
    (!must_not_try(mutex) ? TRY_THEN_WAIT(call, REAL(pthread_mutex_trylock)(mutex), blocking) \
     : looks_free(mutex)  ? count_attempt(call, blocking)                                     \
                          : TIMED(call, blocking))

static OUT_OF_LINE int mutex_lock_slowly(pthread_mutex_t *mutex, uint64_t site)
{
    const struct call call = {CALL_pthread_mutex_lock, LOCK_KEY(mutex, LOCK_MUTEX), site};
    return LOCK_MUTEX_BY(call, mutex, REAL(pthread_mutex_lock)(mutex));
}

static OUT_OF_LINE int mutex_lock_count_slowly(pthread_mutex_t *mutex, uint64_t site)
{
    note_acquired_slowly(CALL_pthread_mutex_lock, LOCK_KEY(mutex, LOCK_MUTEX), site, true);
    return 0;
}

/* Split so that the usual case makes no call and needs no stack frame. */
EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    if (UNLIKELY(!thread_is_ready() || !free_mutex_take(mutex, self.mutex_owner)))
        return mutex_lock_slowly(mutex, CALL_SITE);
    if (LIKELY(
            note_acquired_quickly(CALL_pthread_mutex_lock, LOCK_KEY(mutex, LOCK_MUTEX), CALL_SITE)))
        return 0;
    return mutex_lock_count_slowly(mutex, CALL_SITE);
}

EXPORTED int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    const struct call call = THIS_CALL(pthread_mutex_timedlock, mutex, LOCK_MUTEX);
    return LOCK_MUTEX_BY(call, mutex, REAL(pthread_mutex_timedlock)(mutex, deadline));
}

EXPORTED int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                     const struct timespec *deadline)
{
    const struct call call = THIS_CALL(pthread_mutex_clocklock, mutex, LOCK_MUTEX);
    if (!deadline_is_valid(clock, deadline))
        return count_attempt(call, REAL(pthread_mutex_clocklock)(mutex, clock, deadline));
    return LOCK_MUTEX_BY(call, mutex, REAL(pthread_mutex_clocklock)(mutex, clock, deadline));
}

#define DEFINE_TRYLOCK(name, type, kind)                                     \
    EXPORTED int name(type *lock)                                            \
    {                                                                        \
        return count_attempt(THIS_CALL(name, lock, kind), REAL(name)(lock)); \
    }

#define DEFINE_LOCK(name, try_name, type, kind)                             \
    EXPORTED int name(type *lock)                                           \
    {                                                                       \
        const struct call call = THIS_CALL(name, lock, kind);               \
        return TRY_THEN_WAIT(call, REAL(try_name)(lock), REAL(name)(lock)); \
    }

/* The slow part is a function of its own, so that the quick one needs no stack frame. */
#define DEFINE_UNLOCK(name, type, kind)                                       \
    static OUT_OF_LINE int name##_slowly(type *lock, uint64_t site)           \
    {                                                                         \
        const struct call call = {CALL_##name, LOCK_KEY(lock, kind), site};   \
        return RELEASE(call, REAL(name)(lock));                               \
    }                                                                         \
    EXPORTED int name(type *lock)                                             \
    {                                                                         \
        if (LIKELY(note_released_quickly(CALL_##name, LOCK_KEY(lock, kind)))) \
            return KNOWN_REAL(name)(lock);                                    \
        return name##_slowly(lock, CALL_SITE);                                \
    }

#define RWLOCK_UNTIL(name, try_name, clock, ...)                                       \
    ({                                                                                 \
        const struct call call = THIS_CALL(name, lock, LOCK_RWLOCK);                   \
        deadline_is_valid(clock, deadline)                                             \
            ? TRY_THEN_WAIT(call, REAL(try_name)(lock), REAL(name)(lock, __VA_ARGS__)) \
            : count_attempt(call, REAL(name)(lock, __VA_ARGS__));                      \
    })

DEFINE_TRYLOCK(pthread_mutex_trylock, pthread_mutex_t, LOCK_MUTEX)
DEFINE_UNLOCK(pthread_mutex_unlock, pthread_mutex_t, LOCK_MUTEX)

DEFINE_LOCK(pthread_spin_lock, pthread_spin_trylock, pthread_spinlock_t, LOCK_SPINLOCK)
DEFINE_TRYLOCK(pthread_spin_trylock, pthread_spinlock_t, LOCK_SPINLOCK)
DEFINE_UNLOCK(pthread_spin_unlock, pthread_spinlock_t, LOCK_SPINLOCK)

DEFINE_LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_t, LOCK_RWLOCK)
DEFINE_LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_t, LOCK_RWLOCK)
DEFINE_TRYLOCK(pthread_rwlock_tryrdlock, pthread_rwlock_t, LOCK_RWLOCK)
DEFINE_TRYLOCK(pthread_rwlock_trywrlock, pthread_rwlock_t, LOCK_RWLOCK)
DEFINE_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t, LOCK_RWLOCK)

EXPORTED int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    return RWLOCK_UNTIL(pthread_rwlock_timedrdlock, pthread_rwlock_tryrdlock, CLOCK_REALTIME,
                        deadline);
}

EXPORTED int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    return RWLOCK_UNTIL(pthread_rwlock_timedwrlock, pthread_rwlock_trywrlock, CLOCK_REALTIME,
                        deadline);
}

EXPORTED int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                        const struct timespec *deadline)
{
    return RWLOCK_UNTIL(pthread_rwlock_clockrdlock, pthread_rwlock_tryrdlock, clock, clock,
                        deadline);
}

EXPORTED int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                        const struct timespec *deadline)
{
    return RWLOCK_UNTIL(pthread_rwlock_clockwrlock, pthread_rwlock_trywrlock, clock, clock,
                        deadline);
}
