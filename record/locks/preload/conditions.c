/* Condition variables. A wait gives up its mutex, which ends that hold and later starts another. */
#include "record/locks/preload/holds.h"
#include "record/locks/preload/waits.h"

#include <errno.h>

struct condition_wait {
    struct wait wait;
    uint64_t mutex_key;
    uint32_t hold_weight;
};

/* In line, as a frame of its own would lie under the deepest calls that the library makes. */
INLINE void begin(struct condition_wait *wait, pthread_mutex_t *mutex)
{
    wait->mutex_key = LOCK_KEY(mutex, LOCK_MUTEX);
    const struct release release = release_begin(wait->mutex_key);
    release_end(&release, wait->mutex_key, wait->wait.call.site);
    wait->hold_weight = release.weight;
    wait_begin(&wait->wait);
}

static int end(const struct condition_wait *wait, int result)
{
    wait_end(&wait->wait, wait_outcome_of(result));
    if (result != EPERM && result != ENOTRECOVERABLE && thread_slot())
        hold_begin(wait->mutex_key, wait->hold_weight);
    return result;
}

/* Defines PREFIX##pthread_cond_wait and the three others that have an old version. */
#define DEFINE_CONDITIONS(prefix, real)                                                       \
    EXPORTED int prefix##pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)      \
    {                                                                                         \
        struct condition_wait wait = {{THIS_CALL(pthread_cond_wait, cond, LOCK_COND)}};       \
        begin(&wait, mutex);                                                                  \
        return end(&wait, real(pthread_cond_wait)(cond, mutex));                              \
    }                                                                                         \
    EXPORTED int prefix##pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, \
                                                const struct timespec *deadline)              \
    {                                                                                         \
        struct condition_wait wait = {{THIS_CALL(pthread_cond_timedwait, cond, LOCK_COND)}};  \
        begin(&wait, mutex);                                                                  \
        return end(&wait, real(pthread_cond_timedwait)(cond, mutex, deadline));               \
    }                                                                                         \
    EXPORTED int prefix##pthread_cond_signal(pthread_cond_t *cond)                            \
    {                                                                                         \
        note_signal(THIS_CALL(pthread_cond_signal, cond, LOCK_COND));                         \
        return real(pthread_cond_signal)(cond);                                               \
    }                                                                                         \
    EXPORTED int prefix##pthread_cond_broadcast(pthread_cond_t *cond)                         \
    {                                                                                         \
        note_signal(THIS_CALL(pthread_cond_broadcast, cond, LOCK_COND));                      \
        return real(pthread_cond_broadcast)(cond);                                            \
    }

#ifdef OLD_COND_VERSION
BOTH_VERSIONS(pthread_cond_wait);
BOTH_VERSIONS(pthread_cond_timedwait);
BOTH_VERSIONS(pthread_cond_signal);
BOTH_VERSIONS(pthread_cond_broadcast);
DEFINE_CONDITIONS(old_, REAL_OLD)
DEFINE_CONDITIONS(new_, REAL)
#else
DEFINE_CONDITIONS(, REAL)
#endif

EXPORTED int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                                    const struct timespec *deadline)
{
    struct condition_wait wait = {{THIS_CALL(pthread_cond_clockwait, cond, LOCK_COND)}};
    begin(&wait, mutex);
    return end(&wait, REAL(pthread_cond_clockwait)(cond, mutex, clock, deadline));
}
