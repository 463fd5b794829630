/* Puts sampled operations into a recording: branches summed by site, and accesses one by one. */
#pragma once

#include "common/operations/operation.h"
#include "common/stacks/tracker.h"
#include "common/tallies/site_table.h"

/* Which branches the CPU was told to keep. */
enum branch_filter {
    KEEPS_ALL_BRANCHES,
    KEEPS_MISPREDICTS, /* so there are no rates */
    KEEPS_NO_FAIR_SHARE,
};

struct operation_origin;
typedef void access_taker(void *context, enum access_source source, const struct access_row *row,
                          const struct operation_origin *origin);

/* Set the first five, perhaps the next two, and zero the rest. */
struct operation_sink {
    struct tracker *tracker;
    struct writer *writer;
    enum branch_source source;
    enum branch_filter filter;
    uint32_t access_stride;    /* one access in so many is kept */
    access_taker *take_access; /* which then writes them; or NULL */
    void *taker;

    uint64_t branch_count, access_count;
    struct site_table sites;
    VECTOR(struct access_row) accesses;
};

struct operation_origin {
    uint32_t pid, tid;
    uint32_t cpu; /* or CPU_UNKNOWN */
    uint64_t time_ns;
    uint64_t weight; /* the operations that it stands for; with NOT_MEASURED it counts once */
};

void operation_sink_deinit(struct operation_sink *sink);
/* What did not retire is left out. */
void operation_sink_add(struct operation_sink *sink, const struct sampled_operation *operation,
                        const struct operation_origin *origin);
/* Writes all that it holds, the branches in records like this one. */
void operation_sink_write(struct operation_sink *sink, struct branch_sites_record interval);

/* The stack of its instruction alone. */
uint32_t operation_stack(struct tracker *tracker, const struct sampled_operation *operation,
                         const struct operation_origin *origin);
