/*
 * Where a waking is not seen, a sleep hides the wait for a CPU that follows it. The kernel keeps
 * each thread's total of such waiting, so those sleeps are held back until it has been read, and
 * then share what the events do not explain. Pure.
 */
#pragma once

#include "record/locks/trace/machine.h"

struct held_wait {
    struct ledger_wait wait; /* without its wakes */
    struct wake wake;
    uint64_t unseen_ns; /* the sleep that may hide queuing */
};

/* A zeroed one holds nothing back until it has had a reading. */
struct queuing {
    bool has_base;
    uint64_t explained_ns;      /* the part of the kernel's total that is accounted for */
    uint64_t total_ns, read_ns; /* a reading that is ahead of the events; read_ns is 0 if none */
    VECTOR(struct held_wait) held;
};

/* Gives the wait to the sink, now or later. */
void queuing_pass(struct queuing *queuing, const struct machine_sink *sink,
                  const struct ledger_wait *wait, uint64_t unseen_ns);
/* Uses the reading, if it is no later than this. */
void queuing_advance(struct queuing *queuing, const struct machine_sink *sink, uint64_t time_ns);
/* Stops waiting for a reading that is overdue. */
void queuing_expire(struct queuing *queuing, const struct machine_sink *sink, uint64_t time_ns);
/* Gives up all that is held, as it is. */
void queuing_release(struct queuing *queuing, const struct machine_sink *sink);
