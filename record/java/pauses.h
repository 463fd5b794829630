/* Turns successive looks at a JVM's counters into its pauses. It reads no clock and no process. */
#pragma once

#include "record/java/hotspot/collections.h"

/* Fill in the first, and leave the rest zero. Times are those of monotonic_ns(). */
struct pause_finder {
    const struct gc_collector_kind *const *kinds;
    VECTOR(struct gc_pause) pauses; /* for the owner to take */
    uint64_t changed_ns;            /* when the heap last did */

    /* Private. */
    struct gc_collector_state known[GC_COLLECTOR_LIMIT];
    struct gc_look last;
    uint64_t looked_ns, origin_ns;
    uint64_t level_bytes; /* the heap in use, before any pause that is under way */
    struct interner causes;
};

void pause_finder_deinit(struct pause_finder *finder);
/* The pauses that ended before this look are not wanted. */
void pause_finder_skip(struct pause_finder *finder, const struct gc_look *look);
/* The time is from just after the look. */
void pause_finder_add(struct pause_finder *finder, const struct gc_look *look, uint64_t now_ns);
