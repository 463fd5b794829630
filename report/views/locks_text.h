/* The locks view's document as text. */
#pragma once

#include "common/view/view.h"

void locks_print(const struct document *document, struct output *output);
/* How many rows of lock_row come before the idle ones, which are last. */
size_t count_contended_locks(const struct table *rows);
