/* Semaphores and barriers, which are acquired but have no holder. */
#include "record/locks/preload/holds.h"
#include "record/locks/preload/waits.h"

#include <errno.h>

static int count_attempt(struct call call, int result)
{
    if (result == 0)
        note_acquired(call);
    else
        note_call(call.function);
    return result;
}

INLINE bool take_at_once(struct call call, sem_t *semaphore)
{
    const int saved_errno = errno;
    const bool taken = REAL(sem_trywait)(semaphore) == 0;
    errno = saved_errno;
    if (taken)
        note_acquired(call);
    return taken;
}

static int end_semaphore_wait(const struct wait *wait, int result)
{
    wait_end(wait, wait_outcome_of(result == 0 ? 0 : errno));
    if (result == 0)
        note_acquired_slowly(wait->call.function, wait->call.key, wait->call.site, false);
    return result;
}

EXPORTED int sem_wait(sem_t *semaphore)
{
    const struct call call = THIS_CALL(sem_wait, semaphore, LOCK_SEMAPHORE);
    REAL(pthread_testcancel)(); /* as glibc does here, even when there is no need to wait */
    if (take_at_once(call, semaphore))
        return 0;
    BEGIN_WAIT(wait, call);
    return end_semaphore_wait(&wait, REAL(sem_wait)(semaphore));
}

EXPORTED int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    const struct call call = THIS_CALL(sem_timedwait, semaphore, LOCK_SEMAPHORE);
    if (!deadline_is_valid(CLOCK_REALTIME, deadline))
        return count_attempt(call, REAL(sem_timedwait)(semaphore, deadline));
    REAL(pthread_testcancel)();
    if (take_at_once(call, semaphore))
        return 0;
    BEGIN_WAIT(wait, call);
    return end_semaphore_wait(&wait, REAL(sem_timedwait)(semaphore, deadline));
}

EXPORTED int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
    const struct call call = THIS_CALL(sem_clockwait, semaphore, LOCK_SEMAPHORE);
    if (!deadline_is_valid(clock, deadline))
        return count_attempt(call, REAL(sem_clockwait)(semaphore, clock, deadline));
    if (take_at_once(call, semaphore))
        return 0;
    BEGIN_WAIT(wait, call);
    return end_semaphore_wait(&wait, REAL(sem_clockwait)(semaphore, clock, deadline));
}

EXPORTED int sem_trywait(sem_t *semaphore)
{
    return count_attempt(THIS_CALL(sem_trywait, semaphore, LOCK_SEMAPHORE),
                         REAL(sem_trywait)(semaphore));
}

EXPORTED int sem_post(sem_t *semaphore)
{
    note_signal(THIS_CALL(sem_post, semaphore, LOCK_SEMAPHORE));
    return REAL(sem_post)(semaphore);
}

EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    const struct call call = THIS_CALL(pthread_barrier_wait, barrier, LOCK_BARRIER);
    BEGIN_WAIT(wait, call);
    const int result = REAL(pthread_barrier_wait)(barrier);
    /* glibc gives this result to the last to arrive, which waited for nobody. */
    wait_end(&wait, result == PTHREAD_BARRIER_SERIAL_THREAD ? WAIT_REFUSED : WAIT_SUCCEEDED);
    note_acquired_slowly(call.function, call.key, call.site, false);
    return result;
}
