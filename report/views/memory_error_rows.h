/* The rows of `kreport memory-errors`, which the summary and the HTML report show too. */
#pragma once

#include "common/view/view.h"

struct place_row {
    const char *function;
    const char *file;
    struct number_cell line;
};

struct error_stack_cells {
    struct place_row site;      /* the program's own code */
    const struct table *stack;  /* functions, root first */
    const struct table *frames; /* the same, as place_row */
};

struct memory_error_row {
    const char *kind;
    struct place_row site;
    struct number_cell size_bytes;
    struct real_cell offset_bytes; /* which may be negative */
    struct number_cell count;
    const char *operation;
    const char *caught_at;
    const char *description;
    const char *remark;
    struct number_cell time_ns;
    struct number_cell pid, tid;
    const char *thread;
    struct error_stack_cells access, alloc, free;
};
