/* The records on garbage collection: which processes were watched, and their pauses. */
#pragma once

#include "common/format/container.h"
#include "common/format/schema.h"

enum {
    RECORD_GC_PAUSES = RECORD_FAMILY_GC
};

enum gc_pause_flag {
    GC_PAUSE_FULL = 1,       /* it collected the whole heap */
    GC_PAUSE_CONCURRENT = 2, /* a step of a cycle that frees memory while the program runs */
};

struct gc_pause {
    uint64_t time_ns; /* of its start */
    uint64_t pause_ns;
    uint64_t count; /* above 1 for pauses too close to tell apart, of which pause_ns is the sum */
    uint32_t flags; /* enum gc_pause_flag */
    const char *collector;
    const char *cause;                  /* or empty */
    uint64_t before_bytes, after_bytes; /* of the heap in use; either may be NOT_MEASURED */
};

/* The pauses that ended while a process was watched from one time to another. */
struct gc_pauses_record {
    uint32_t thread; /* the process's first */
    uint64_t from_ns, to_ns;
    LIST(struct gc_pause) pauses;
};

extern const struct schema gc_pauses_schema;
