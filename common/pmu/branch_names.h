/* The words for branch sources and kinds. */
#pragma once

#include "common/format/counter_records.h"

/* "branch-stack", "precise", "skid", "counts" or "simulated". Whoever shows a figure names it. */
const char *branch_source_name(enum branch_source source);
/* A sentence on how far that source can be trusted. */
const char *branch_source_caveat(enum branch_source source);
/* NULL for BRANCH_UNKNOWN. */
const char *branch_kind_name(enum branch_kind kind);
