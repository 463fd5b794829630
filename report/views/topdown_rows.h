/* The rows of the top-down view: a tree for the whole, or one for each thread, function or time. */
#pragma once

#include "common/pmu/topdown.h"
#include "common/view/view.h"

/* Each --by fills its own names; the whole has none. */
struct slice_label {
    struct number_cell pid;
    struct number_cell tid;
    const char *thread;
    const char *function;
    const char *module;
    struct number_cell time_ns;
    struct number_cell interval_ns;
    struct real_cell cycles_pct;
    struct real_cell ipc;
};

struct topdown_row {
    const char *title;
    const char *metric;
    const char *parent;
    struct number_cell level;
    struct real_cell pct;
    const char *mark;
    struct flag_cell dominant;
    struct real_cell value;
    const char *unit;
    const char *pmu;
    struct slice_label label;
};

/* Only the whole has these. */
struct topdown_members {
    const char *cpu;
    struct real_cell ipc;
    const char *explanation;
    const struct table *cores;
    const struct table *groups;
};

/* Appends the columns of a tree to the table. */
void topdown_add_columns(struct table *rows);
/* A row for each figure, each with the same label. */
void topdown_add_rows(struct table *rows, const struct topdown *topdown, struct slice_label label);

/* Creates and fills the document's rows. In text, each slice is one row. */
MUST_CHECK struct error *topdown_add_slices(const struct view_request *request,
                                            const struct counts *counts, enum slicing slicing,
                                            struct document *document);
