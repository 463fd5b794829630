/* The part of the summary that says how far to trust the rest. */
#pragma once

#include "common/query/query.h"
#include "common/render/screen.h"

/* Rows of `measure`, `pct` and, where the share is large, `remedy`. */
struct table *trust_table(struct arena *arena, const struct query *query);
void trust_print(const struct table *trust, struct output *output);
