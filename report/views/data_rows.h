/* The rows of the data view, and what it says around them. */
#pragma once

#include "common/data/groups.h"
#include "report/views/wait_rows.h"

struct data_row {
    const char *object, *kind, *variable, *module;
    struct number_cell size_bytes;
    struct number_cell samples, self_ns, threads;
    struct real_cell self_pct;
    struct real_cell latency_pct, latency_cycles, miss_pct, memory_pct, modified_pct;
    const char *sharing;
    struct site_cells site, allocation, loop;

    struct number_cell address, pid;
    const struct table *fields, *parties;
    struct real_cell stride_bytes;
    const char *stride;
    const char *no_address, *touches; /* the second is the object, or why there is none */
    struct number_cell node;
    struct real_cell remote_pct;
};

struct party_row {
    struct number_cell samples, offset_bytes, pid, tid;
    const char *field, *thread, *does;
    struct flag_cell writes;
    struct site_cells site;
};

/* The title, the members beside the rows, and the footnotes that hold for any grouping. */
void data_describe(struct document *document, const struct data_usage *usage,
                   const struct cache_lines *lines);
void data_describe_nodes(struct document *document, const struct data_usage *usage,
                         const struct data_groups *nodes);
/* Says why no sample has an address. */
NEW_ERROR struct error *data_explain_none(const struct data_usage *usage);
