/* Turns the kernel's events into those of the state machine, each with its stack. */
#pragma once

#include "common/base/interner.h"
#include "record/locks/kernel/paths.h"
#include "record/locks/trace/capture.h"

struct feed {
    struct session *session;
    struct capture *capture;
    struct wait_machine *machine;
    struct sites *sites;
    uint64_t clock_offset_ns;   /* our monotonic clock minus the kernel's */
    uint64_t from_ns, until_ns; /* the present stretch of recording */
    uint64_t drained_ns;        /* before a cut: all events up to then have been fed */
    struct paths paths;
    struct id_map waker_by_tid; /* thread ids; a waker may have exited before the woken one runs */
    struct interner names;      /* of the wakers that are not recorded */
};

void feed_init(struct feed *feed, struct session *session, struct capture *capture,
               uint64_t clock_offset_ns);
/* Accepts a zeroed one. */
void feed_deinit(struct feed *feed);
/* Threads that have ended leave their paths behind. True if all paths need new stacks now. */
bool feed_forget_if_full(struct feed *feed);

/* `stack` may be NULL. */
void feed_event(struct feed *feed, const struct kernel_event *event, uint64_t time_ns,
                const struct raw_stack *stack);
/* Its thread will tell these again, to no effect. */
void feed_untold_sums(struct feed *feed, const struct kernel_event *event);
void feed_untold_return(struct feed *feed, const struct kernel_event *event);
/* What a census found, once until_ns is set. */
void feed_untold(struct feed *feed, const struct kernel_event *event);
