/* What the parts of the io view share, and what others read of it. */
#pragma once

#include "common/format/size_class.h"
#include "common/io/flows.h"
#include "report/views/wait_rows.h"

/* clang-format off */
#define IO_FIGURE_COLUMNS(calls_heading) \
    COLUMN(io_row, operation, "Op", COLUMN_TEXT), \
    COLUMN(io_row, calls, calls_heading, COLUMN_COUNT), \
    COLUMN(io_row, bytes, "Bytes", COLUMN_SIZE), \
    COLUMN(io_row, wait_ns, "Time", COLUMN_DURATION)
#define IO_HISTOGRAM_COLUMNS \
    DATA_COLUMN(io_row, latency_histogram, COLUMN_TABLE), \
    DATA_COLUMN(io_row, size_histogram, COLUMN_TABLE)
/* clang-format on */

struct io_row {
    const char *target, *operation;
    struct number_cell calls, bytes, wait_ns, p50_ns, p99_ns, max_ns;
    const struct table *latency_histogram; /* of histogram_row */
    const struct table *size_histogram;    /* of io_size_row */
    const char *label;                     /* of its histograms on the screen */

    const char *kind, *local, *disk;
    struct number_cell targets, failed, synchronous_calls, direct_calls, apportioned_calls;
    const char *place; /* the target for the screen, with how many others there are */
    struct site_cells site;
    const struct table *stack;
    struct number_cell pid, tid;
    const char *thread;

    struct number_cell mean_ns, own_calls, own_bytes, bytes_per_s, operations_per_s;
    struct real_cell queue_depth, busy_pct;
    const char *host;
};

struct io_size_row {
    struct number_cell min_size_bytes, max_size_bytes, count, bytes;
};

/* Collects flows for one row. A zeroed one is empty. */
struct io_row_sum {
    struct io_total total;
    struct {
        uint64_t calls, bytes;
    } sizes[SIZE_CLASS_LIMIT];
};

void io_row_sum_add(struct io_row_sum *sum, const struct io_flow *flow);
/* Fills in the percentiles and histograms, and leaves the sum empty. */
void io_row_set_spread(struct io_row *row, struct io_row_sum *sum, struct arena *arena);

/* The view by device. `pattern` is that of --target, or NULL. */
MUST_CHECK struct error *io_build_devices(const struct query *query, const char *pattern,
                                          struct document *document);
bool io_name_matches(const char *pattern, const char *name);
void io_print(const struct document *document, struct output *output);
