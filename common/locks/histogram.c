#include "common/locks/histogram.h"

void histogram_deinit(struct histogram *histogram)
{
    vector_deinit(&histogram->buckets);
}

static void add_to_bucket(struct histogram *histogram, uint32_t bucket, double count,
                          double each_ns)
{
    size_t index = 0;
    while (index < histogram->buckets.count && histogram->buckets.items[index].bucket < bucket)
        index++;
    if (index == histogram->buckets.count || histogram->buckets.items[index].bucket != bucket) {
        const size_t later = histogram->buckets.count - index;
        struct histogram_bucket *place = vector_add(&histogram->buckets) - later;
        memmove(place + 1, place, later * sizeof(*place));
        *place = (struct histogram_bucket){bucket};
    }
    histogram->buckets.items[index].count += count;
    histogram->buckets.items[index].total_ns += count * each_ns;
}

void histogram_add_packed(struct histogram *histogram, const uint64_t *buckets, size_t bucket_count,
                          uint64_t longest_ns, double share)
{
    for (size_t i = 0; i < bucket_count; i++) {
        const uint32_t bucket = (uint8_t)buckets[i];
        const uint64_t count = buckets[i] >> 8;
        if (bucket >= WAIT_BUCKET_COUNT || !count)
            continue;
        const uint64_t low_ns = wait_bucket_start_ns(bucket);
        const uint64_t middle_ns = low_ns + (wait_bucket_start_ns(bucket + 1) - low_ns) / 2;
        const bool holds_longest = bucket == wait_bucket(longest_ns);
        const uint64_t each_ns =
            holds_longest && (count == 1 || longest_ns < middle_ns) ? longest_ns : middle_ns;
        add_to_bucket(histogram, bucket, (double)count * share, (double)each_ns);
    }
}

void histogram_add(struct histogram *histogram, const struct seen_waits *waits)
{
    if (waits->single)
        add_to_bucket(histogram, wait_bucket(waits->times.wait_ns), 1,
                      (double)waits->times.wait_ns);
    else
        histogram_add_packed(histogram, waits->tally->histogram.items,
                             waits->tally->histogram.count, waits->tally->longest_ns, waits->share);
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
    VECTOR_EACH (bucket, &part->buckets)
        if (bucket->count > 0)
            add_to_bucket(sum, bucket->bucket, bucket->count, bucket->total_ns / bucket->count);
}

uint64_t histogram_percentile_ns(const struct histogram *histogram, double pct)
{
    double total = 0, passed = 0;
    VECTOR_EACH (bucket, &histogram->buckets)
        total += bucket->count;
    VECTOR_EACH (bucket, &histogram->buckets) {
        passed += bucket->count;
        if (bucket->count > 0 && passed * 100 >= total * pct)
            return (uint64_t)MIN(bucket->total_ns / bucket->count, 0x1p63);
    }
    return NOT_MEASURED;
}
