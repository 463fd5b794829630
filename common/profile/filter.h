/* What the command line's filters leave. */
#pragma once

#include "common/profile/profile.h"

enum selection {
    SELECTION_OUT,    /* removed by --pid, --tid, --comm, --cpu, --module or --time */
    SELECTION_HIDDEN, /* in the base of the shares, but removed by --focus or --ignore */
    SELECTION_SHOWN,
};

/* By --module, --focus and --ignore. */
enum selection filter_stack(const struct profile *profile, uint32_t stack);
bool filter_cpu(const struct profile *profile, uint32_t cpu);
bool filter_time(const struct profile *profile, uint64_t time_ns);
/* How much of [from_ns, to_ns) lies inside --time. */
uint64_t filter_overlap_ns(const struct profile *profile, uint64_t from_ns, uint64_t to_ns);
/* Whether any of the selecting filters was given, so that whole-run totals no longer apply. */
bool filter_narrows(const struct profile *profile);

/* The ERROR_NO_DATA for when the filters left no `what` ("samples"), naming the one at fault. */
NEW_ERROR struct error *filter_explain_empty(const struct profile *profile, const char *what);
