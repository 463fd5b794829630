/*
 * The calls that --io counted, as a query's filters leave them. A flow is all the calls that agree
 * in thread, stack, target, operation, flags and class of size.
 */
#pragma once

#include "common/base/interner.h"
#include "common/format/io_records.h"
#include "common/locks/histogram.h"

struct io_target {
    enum io_target_kind kind;
    const char *name;
    const char *local; /* a socket's own address; or NULL */
    const char *disk;  /* that holds a file; or NULL */
};

struct io_flow_key {
    uint32_t target, thread, stack;
    uint32_t operation, flags, size_class;
    uint32_t host; /* of a disk's requests: an input's first_of_host */
};

/* A zeroed one is empty. */
struct io_total {
    uint64_t calls, bytes, wait_ns, longest_ns;
    struct histogram latency;
};

void io_total_deinit(struct io_total *total);
void io_total_add(struct io_total *sum, const struct io_total *part);
/* NOT_MEASURED without calls. */
uint64_t io_percentile_ns(const struct io_total *total, double pct);

struct io_flow {
    struct io_flow_key key;
    struct io_total total;
};
typedef VECTOR(struct io_flow) io_flow_vector;

struct io_flows {
    const struct query *query;
    VECTOR(struct io_target) targets; /* the first stands for those whose definition was lost */
    io_flow_vector shown;
    io_flow_vector hidden;   /* by --focus or --ignore */
    io_flow_vector requests; /* that the recorded threads made of a disk; only --time applies */
    uint64_t lost_calls;
    uint32_t bypasses; /* a bit for each enum io_bypass */
    struct interner mapped_files;

    struct interner names; /* private */
};

bool profile_has_io_calls(const struct profile *profile);

/* An ERROR_NO_DATA if no calls were watched. It needs io_flows_deinit() even then. */
MUST_CHECK struct error *io_flows_init(struct io_flows *flows, const struct query *query);
void io_flows_deinit(struct io_flows *flows);
#define AUTO_IO_FLOWS CLEANUP(io_flows_deinit)

/* The ERROR_NO_DATA for flows of which none is shown. */
NEW_ERROR struct error *io_explain_empty(const struct io_flows *flows);

static inline const struct io_target *io_target_of(const struct io_flows *flows,
                                                   const struct io_flow *flow)
{
    return &flows->targets.items[flow->key.target];
}

/* Whether another thread or program is at the other end. */
static inline bool io_kind_has_peer(enum io_target_kind kind)
{
    return kind >= IO_TARGET_PIPE && kind <= IO_TARGET_SOCKET;
}

const char *io_operation_name(enum io_operation operation);
const char *io_kind_name(enum io_target_kind kind);
