/*
 * Timing one blocking call. No cleanup handler is involved, as one left behind by a longjmp would
 * harm the program: the wait of a cancelled thread stays open, and krecord ends it with the thread.
 */
#pragma once

#include "record/locks/preload/state.h"

struct wait {
    struct call call;
    uint64_t start_ns; /* 0 if it is not recorded */
    uint32_t known_stack;
    uint32_t signal_serial; /* when it began */
    uint32_t joined_tid;    /* or 0 */
    uint16_t life;
    bool queued;
};

enum wait_outcome {
    WAIT_SUCCEEDED,
    WAIT_EXPIRED, /* as a whole sleep does too */
    WAIT_INTERRUPTED,
    WAIT_REFUSED, /* an error, so it was no wait */
};

/* Set `call`, and zero the rest. It is filled in place, as copies would take the caller's stack. */
void wait_begin(struct wait *wait);
#define BEGIN_WAIT(name, of_call) \
    struct wait name = {of_call}; \
    wait_begin(&name)

void wait_end(const struct wait *wait, enum wait_outcome outcome);
/* Ends the thread's open wait, if it has one, as interrupted. */
void wait_abandon(void);
/* For a result that is 0 or an errno value. */
enum wait_outcome wait_outcome_of(int error);

/* Counts a call that signals a condition variable or posts a semaphore. */
void note_signal(struct call call);

/* Whether the C library accepts the deadline. If not, only it knows whether to lock or to fail. */
INLINE bool deadline_is_valid(clockid_t clock, const struct timespec *deadline)
{
    __asm__("" : "+r"(deadline)); /* declared never to be null, yet glibc lets it be */
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           (uint64_t)deadline->tv_nsec < NS_PER_S;
}
