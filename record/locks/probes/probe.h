/* The probes of one of the user's functions, and the counting of their hits. */
#pragma once

#include "common/ledger/ledger.h"
#include "record/locks/probes/calls.h"
#include "record/locks/probes/matches.h"
#include "record/locks/probes/uprobes.h"
#include "record/session/session.h"

/* Beyond a burst, a function may fire this often before it is given up. */
#define PROBE_HITS_PER_S 10000

struct hit_budget {
    uint64_t spent_until_ns;
    bool exceeded;
};

/* Fill in the first two, and zero the rest. It must not move once it is open. */
struct probe {
    struct session *session;
    struct ledger *ledger;

    char *name;
    uint32_t function;
    bool timed;
    struct event_set *entries, *exits;
    struct open_calls open_calls;
    uint64_t calls, returns, lost_hits;
    struct hit_budget own;
    struct hit_budget strays; /* returns of a function that it tail-calls, to other callers */
};

/* If only the returns are refused, it counts calls without their time. */
MUST_CHECK struct error *probe_open(struct probe *probe, struct uprobes *uprobes, int file_fd,
                                    const struct probed_function *match);
/* Goes on with the calls alone. It must be timed and open. */
void probe_stop_timing(struct probe *probe);
/* Takes the breakpoints out of the targets. Harmless to repeat. */
void probe_close(struct probe *probe);
void probe_deinit(struct probe *probe);
