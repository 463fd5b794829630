/*
 * Decides when a file is to be written. A condition fires as it becomes true, and not while it
 * stays so. One that keeps coming back must rest ever longer. Pure.
 */
#pragma once

#include "record/continuous/options.h"

#define TRIGGER_FIRST_REST_NS (10 * NS_PER_S)
#define TRIGGER_LONGEST_REST_NS (900 * NS_PER_S)
#define TRIGGER_GAP_NS NS_PER_S /* between any two, signals too */

struct trigger_state {
    bool has_fired; /* since the condition was last false */
    uint64_t rest_ns, rest_end_ns;
};

/* Set the options, and zero the rest. */
struct triggers {
    const struct trigger_option *options;
    struct trigger_state states[TRIGGER_KIND_COUNT];
    const char *pending;
    uint64_t gap_end_ns;
};

/* The value is in the threshold's unit; for an exit, it is 1. */
void triggers_observe(struct triggers *triggers, enum trigger_kind kind, double value,
                      uint64_t time_ns);
/* For SIGUSR1. It is never dropped, but several may become one. */
void triggers_request(struct triggers *triggers, const char *cause);
/* The cause for which a file is due now; or NULL. */
const char *triggers_take(struct triggers *triggers, uint64_t time_ns);
