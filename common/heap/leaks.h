/* The verdicts on memory that was not freed. docs/heap.md has the rules. */
#pragma once

#include "common/heap/allocators.h"
#include "common/heap/usage.h"

enum leak_verdict {
    LEAK_UNREACHABLE,
    LEAK_GROWING,
};

/* Of one call site. */
struct leak {
    enum leak_verdict verdict;
    uint32_t location;
    uint32_t stack; /* that has most of it */
    struct heap_amount amount;
    double indirect_bytes;
    double bytes_per_s; /* NAN unless it grew steadily */
};

struct leaks {
    struct heap_usage usage; /* its sites' HEAP_LEAK has both kinds */
    struct allocation_finder finder;
    VECTOR(struct leak) all; /* of what is shown, the largest first */
    uint64_t judged_ns;      /* over which growth was looked for; 0 if that was too short */
    size_t scanned_count, unscanned_count; /* of the processes that could have had a scan */
};

/* An ERROR_NO_DATA if the recording cannot tell. Initialises them even then. */
MUST_CHECK struct error *leaks_init(struct leaks *leaks, const struct query *query);
void leaks_deinit(struct leaks *leaks);
#define AUTO_LEAKS CLEANUP(leaks_deinit)

const char *leak_verdict_name(enum leak_verdict verdict);
