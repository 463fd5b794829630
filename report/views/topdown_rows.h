/* The rows of the top-down view: a tree for the whole, or one for each thread, function or time. */
#pragma once

#include "common/pmu/topdown.h"
#include "common/view/view.h"

/* Appends the columns of a tree to the table. */
void topdown_add_columns(struct table *rows);
/* A row for each figure, each starting with the same label cells. */
void topdown_add_rows(struct table *rows, const struct topdown *topdown, const struct value *label,
                      size_t label_count);

/* Creates and fills the document's rows. In text, each slice is one row. */
MUST_CHECK struct error *topdown_add_slices(const struct view_request *request,
                                            const struct counts *counts, enum slicing slicing,
                                            struct document *document);
