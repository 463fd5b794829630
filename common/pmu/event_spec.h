/*
 * Turns the argument of -e into what the kernel is asked for. It is a comma-separated list of
 *
 *     cycles, page-faults, LLC-load-misses   a generic event
 *     br_mis_pred                            an event that a PMU names in sysfs
 *     br_misp_retired.near_call              a vendor's name; see vendor_events.h
 *     r1a8                                   a raw event of the core PMU, in hex
 *     cpu/event=0xc5,umask=4,period=10007/   terms for one PMU; see terms.h
 *     sched:sched_switch                     a tracepoint
 *
 * each with optional modifiers: ":u" user mode, ":k" kernel, ":p" to ":ppp" precise.
 */
#pragma once

#include "common/format/records.h"
#include "common/pmu/machine.h"

/* The event on one PMU. */
struct event_variant {
    /* Has type and configs; exclude_* and precise_ip from modifiers; a period if one was given. */
    struct perf_event_attr attr;
    const u32_vector *cpus; /* the machine's, or NULL for all */
};

struct event_spec {
    char *name; /* as typed, but a generic event's is its usual one */
    enum event_role role;
    bool has_scope;                        /* :u or :k was given, and overrides --scope */
    bool is_hardware;                      /* it takes one of the core PMU's counters */
    VECTOR(struct event_variant) variants; /* at least one; on hybrid parts, one a kind of core */
};
typedef VECTOR(struct event_spec) event_spec_vector;

typedef struct error *tracepoint_lookup(const char *system, const char *name, uint64_t *id);

/*
 * Appends the list's events. A hardware event on a machine without a PMU fails with the cause.
 * The machine must outlive the specs.
 */
MUST_CHECK struct error *event_specs_parse(const struct machine *machine, const char *list,
                                           tracepoint_lookup *find_tracepoint,
                                           event_spec_vector *specs);
void event_specs_deinit(event_spec_vector *specs);
#define AUTO_EVENT_SPECS CLEANUP(event_specs_deinit)
