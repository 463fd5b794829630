/* The part of the summary that says whose work a JVM's CPU time was. */
#pragma once

#include "common/query/query.h"
#include "common/render/screen.h"

/* Rows of `part`, `pct` and `cpu_ns`; NULL unless the query has CPU time of a HotSpot JVM. */
struct table *jvm_parts_table(struct arena *arena, const struct query *query);
void jvm_parts_print(const struct table *parts, struct output *output);
