/* What each site allocated, kept and leaked, as a query's filters and --time leave it. */
#pragma once

#include "common/base/id_map.h"
#include "common/format/heap_records.h"
#include "common/query/query.h"

/* What bytes can be counted as. Each is the measure of its name. */
enum heap_weight {
    HEAP_ALLOC,
    HEAP_LIVE, /* at the end, or when its process ended */
    HEAP_PEAK, /* when most was live in all processes together */
    HEAP_LEAK, /* unreachable; in a struct leaks, also growing */
    HEAP_WEIGHT_COUNT
};

/* Reals, as --time takes parts of intervals. Exact counts are exact up to 2^53. */
struct heap_amount {
    double bytes;
    double count;
    double variance; /* of the bytes, from sampling; at most */
};

struct heap_site {
    uint32_t stack; /* without the allocator's own frames */
    uint32_t thread;
    uint32_t size_class;
    const char *class_name; /* or NULL */
    bool is_mapping;
    bool is_census; /* all live objects of a class, counted exactly */
    enum selection selection;
    uint32_t heap;         /* an index into `heaps` */
    uint32_t next_of_heap; /* the index plus one of another of its sites; or 0 */

    struct heap_amount amounts[HEAP_WEIGHT_COUNT];
    double temporary_count;
    double growth_bytes;   /* of a census, since the first */
    double indirect_bytes; /* of the unreachable ones */
};

/* One process's, in one input. */
struct process_heap {
    uint32_t input;
    enum heap_source source;
    uint32_t first_site; /* its index plus one; or 0 */
    uint64_t end_ns;     /* on the time axis; NOT_MEASURED if it outlived its input */
    bool is_current;     /* what it has live counts: it ended within --time, or lasted to its end */
    bool is_scanned;
};

/* What all processes together had, between two readings. */
struct heap_level {
    uint64_t from_ns, to_ns; /* on the time axis */
    double alloc_bytes;
    double highest_bytes, last_bytes;
};

struct heap_usage {
    const struct query *query;
    enum heap_source source; /* of several, the least exact */
    uint32_t measured;       /* enum heap_measured; what any source measures */
    uint64_t interval_bytes[HEAP_SOURCE_COUNT];
    VECTOR(struct heap_site) sites;
    VECTOR(struct process_heap) heaps;
    VECTOR(struct heap_level) levels; /* unless imported. They make sense for one series only */
    uint64_t peak_ns;                 /* on the time axis; NOT_MEASURED unless of one series */
    uint64_t anonymous_bytes;         /* the most that one process had resident; or NOT_MEASURED */
    double largest_peak_bytes;        /* of one process */
    bool error_is_unknown;            /* another tool sampled it, and did not say how often */
    bool has_own_malloc;
    uint32_t unscanned_threads; /* other threads that were alive during the scans */

    /* Private. */
    struct arena arena;
    struct id_map site_numbers, heap_numbers; /* by input and id: the index plus one */
};

bool profile_has_heap(const struct profile *profile);

/* An ERROR_NO_DATA if the heap was not recorded. Initialises it even then. */
MUST_CHECK struct error *heap_usage_init(struct heap_usage *usage, const struct query *query);
void heap_usage_deinit(struct heap_usage *usage);
#define AUTO_HEAP_USAGE CLEANUP(heap_usage_deinit)

const char *heap_source_name(enum heap_source source);
bool heap_measures(const struct heap_usage *usage, enum heap_weight weight);
bool heap_is_sampled(const struct heap_usage *usage);
/* The same for one site, as a JVM tells less than its C library does. */
bool heap_site_measures(const struct heap_usage *usage, const struct heap_site *site,
                        enum heap_weight weight);
/* Of the sites that are shown. */
struct heap_amount heap_total(const struct heap_usage *usage, enum heap_weight weight);
/* The bytes that one sample of the site stands for, less its own; 0 if it is not sampled. */
double heap_site_granule(const struct heap_usage *usage, const struct heap_site *site);

static inline void heap_amount_add(struct heap_amount *sum, struct heap_amount amount)
{
    sum->bytes += amount.bytes;
    sum->count += amount.count;
    sum->variance += amount.variance;
}

/* How far the truth may lie from the bytes, 99 times in 100. */
double heap_amount_error(struct heap_amount amount);
/* Rounded, and never below 0. */
uint64_t heap_whole(double amount);
