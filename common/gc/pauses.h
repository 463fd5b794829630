/* The pauses for garbage collection that a query's filters leave, and what they come to. */
#pragma once

#include "common/base/interner.h"
#include "common/format/gc_records.h"
#include "common/query/query.h"

struct seen_pause {
    struct gc_pause pause; /* its time is on the axis */
    uint32_t thread;       /* the first of its process */
    uint32_t process;      /* an index of `processes` */
};

struct gc_process {
    uint32_t pid;
    uint64_t watched_ns, pause_ns, count;
};

struct gc_pauses {
    VECTOR(struct seen_pause) list; /* by time */
    VECTOR(struct gc_process) processes;
    struct gc_process total; /* so its times are summed over the processes */
    struct interner texts;
};

/* An ERROR_NO_DATA if no collector was watched. It must be deinitialised then too. */
MUST_CHECK struct error *gc_pauses_init(struct gc_pauses *pauses, const struct query *query);
void gc_pauses_deinit(struct gc_pauses *pauses);
#define AUTO_GC_PAUSES CLEANUP(gc_pauses_deinit)

double gc_pause_pct(const struct gc_process *process);
/* By nearest rank. Pauses that were not told apart count at their mean. NOT_MEASURED without any.
 */
uint64_t gc_percentile_ns(const struct gc_pauses *pauses, double percent);

/* The least that collections left in each quarter of a process's pauses. */
#define GC_FLOOR_PARTS 4
struct gc_floor {
    uint64_t bytes[GC_FLOOR_PARTS];
    uint64_t span_ns;
    uint64_t count; /* of the collections that it rests on; 0 if too few tell */
};

/* Old garbage piles up between the collections that free it, so each quarter must have one. */
struct gc_floor gc_floor_of(const struct gc_pauses *pauses, uint32_t process);
