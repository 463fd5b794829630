/* Sleeping and joining: waits for no lock. */
#include "record/locks/preload/waits.h"

#include <errno.h>

#define BEGIN(wait, name) BEGIN_WAIT(wait, THIS_CALL(name, NULL, LOCK_FUTEX))

static int end_with_result(const struct wait *wait, int result)
{
    wait_end(wait, wait_outcome_of(result));
    return result;
}

static int end_sleep(const struct wait *wait, int result, int error)
{
    wait_end(wait, result == 0 ? WAIT_EXPIRED : wait_outcome_of(error));
    return result;
}

static int end_with_errno(const struct wait *wait, int result)
{
    return end_sleep(wait, result, errno);
}

/* The id of a thread's clock holds the complement of its tid, above three bits. */
static void name_joined(struct wait *wait, pthread_t thread)
{
    clockid_t clock;
    if (wait->start_ns && thread && REAL(pthread_getcpuclockid)(thread, &clock) == 0)
        wait->joined_tid = (uint32_t)~clock >> 3;
}

EXPORTED unsigned int sleep(unsigned int seconds)
{
    BEGIN(wait, sleep);
    const unsigned int seconds_left = REAL(sleep)(seconds);
    wait_end(&wait, seconds_left ? WAIT_INTERRUPTED : WAIT_EXPIRED);
    return seconds_left;
}

EXPORTED int usleep(useconds_t microseconds)
{
    BEGIN(wait, usleep);
    return end_with_errno(&wait, REAL(usleep)(microseconds));
}

EXPORTED int nanosleep(const struct timespec *duration, struct timespec *left)
{
    BEGIN(wait, nanosleep);
    return end_with_errno(&wait, REAL(nanosleep)(duration, left));
}

EXPORTED int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                             struct timespec *left)
{
    BEGIN(wait, clock_nanosleep);
    const int result = REAL(clock_nanosleep)(clock, flags, time, left);
    return end_sleep(&wait, result, result);
}

EXPORTED int pthread_join(pthread_t thread, void **value)
{
    BEGIN(wait, pthread_join);
    name_joined(&wait, thread);
    return end_with_result(&wait, REAL(pthread_join)(thread, value));
}

EXPORTED int pthread_timedjoin_np(pthread_t thread, void **value, const struct timespec *deadline)
{
    BEGIN(wait, pthread_timedjoin_np);
    name_joined(&wait, thread);
    return end_with_result(&wait, REAL(pthread_timedjoin_np)(thread, value, deadline));
}

EXPORTED int pthread_clockjoin_np(pthread_t thread, void **value, clockid_t clock,
                                  const struct timespec *deadline)
{
    BEGIN(wait, pthread_clockjoin_np);
    name_joined(&wait, thread);
    return end_with_result(&wait, REAL(pthread_clockjoin_np)(thread, value, clock, deadline));
}
