/* The lengths of many waits, to a quarter of a power of two. A zeroed histogram is empty. */
#pragma once

#include "common/locks/wait_pass.h"

struct histogram_bucket {
    uint32_t bucket; /* as wait_bucket() numbers them */
    double count;    /* --time may take part of a tally */
    double total_ns;
};

struct histogram {
    VECTOR(struct histogram_bucket) buckets; /* those in use, from the shortest waits up */
};

void histogram_deinit(struct histogram *histogram);
void histogram_add(struct histogram *histogram, const struct seen_waits *waits);
/* This share of buckets as a record has them. */
void histogram_add_packed(struct histogram *histogram, const uint64_t *buckets, size_t bucket_count,
                          uint64_t longest_ns, double share);
void histogram_merge(struct histogram *sum, const struct histogram *part);
/* The mean of the bucket that holds this percentile; NOT_MEASURED if there are no waits. */
uint64_t histogram_percentile_ns(const struct histogram *histogram, double pct);
