/*
 * One look at what a JVM's counters say of its garbage collectors. Each collector counts and times
 * its pauses, and tells when the latest began and ended. Times are the JVM's: nanoseconds since it
 * started.
 */
#pragma once

#include "common/format/gc_records.h"
#include "record/java/hotspot/vm.h"

#define GC_COLLECTOR_LIMIT 3
#define GC_SPACE_LIMIT 4
#define GC_CAUSE_BYTES 48

struct gc_collector_state {
    uint64_t count; /* of those that have ended */
    uint64_t total_ns;
    uint64_t entry_ns, exit_ns;
};

struct gc_look {
    struct gc_collector_state collectors[GC_COLLECTOR_LIMIT];
    bool is_pausing;
    uint64_t latest_ns;  /* the JVM's clock has passed this */
    uint64_t used_bytes; /* now */
    uint64_t left_bytes; /* by the latest pause, if that emptied eden */
    char cause[GC_CAUSE_BYTES], last_cause[GC_CAUSE_BYTES]; /* or empty */
};

struct gc_collector_kind {
    const char *counter_name; /* a pattern */
    const char *name;
    uint32_t flags; /* enum gc_pause_flag */
    bool has_no_cause;
};

struct gc_counters {
    const struct hotspot *vm;
    const struct gc_collector_kind *kinds[GC_COLLECTOR_LIMIT]; /* NULL where there is none */
    bool misses_cycles; /* the pauses of concurrent cycles are not counted */

    /* Private. */
    uint64_t start, end; /* of all these addresses */
    uint64_t collectors[GC_COLLECTOR_LIMIT][4], spaces[GC_SPACE_LIMIT], cause, last_cause, clock;
    uint64_t eden_top, eden_bottom; /* where eden's own counter lags; else 0 */
};

/* The JVM must have started. The error says why its collections cannot be seen. */
MUST_CHECK struct error *gc_counters_init(struct gc_counters *counters, const struct hotspot *vm);
/* False if the JVM has gone. */
bool gc_counters_look(const struct gc_counters *counters, struct gc_look *look);
