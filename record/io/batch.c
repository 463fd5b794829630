#include "record/io/batch.h"

#include "common/format/io_records.h"

/* Keeps a record far below the format's limit. */
#define TALLIES_A_RECORD 4096

void io_batch_deinit(struct io_batch *batch)
{
    interner_deinit(&batch->keys);
    vector_deinit(&batch->sums);
}

static void merge(struct io_batch *batch, struct io_tally_key key, const struct io_sum *part)
{
    const uint32_t number = interner_add(&batch->keys, &key, sizeof(key));
    if (number > batch->sums.count) {
        vector_push(&batch->sums, *part);
        return;
    }
    struct io_sum *sum = &batch->sums.items[number - 1];
    sum->calls += part->calls;
    sum->bytes += part->bytes;
    sum->wait_ns += part->wait_ns;
    sum->longest_ns = MAX(sum->longest_ns, part->longest_ns);
    sum->first_ns = MIN(sum->first_ns, part->first_ns);
    sum->last_ns = MAX(sum->last_ns, part->last_ns);
    for (size_t i = 0; i < IO_BUCKET_COUNT; i++)
        sum->buckets[i] += part->buckets[i];
}

static uint64_t portion(uint64_t amount, uint64_t part, uint64_t whole)
{
    return (uint64_t)((__uint128_t)amount * part / whole);
}

/* Takes so many of the calls out of `rest`, evenly from its histogram. */
static struct io_sum take_calls(struct io_sum *rest, uint64_t calls)
{
    struct io_sum part = *rest;
    part.calls = calls;
    rest->bytes -= part.bytes = portion(rest->bytes, calls, rest->calls);
    rest->wait_ns -= part.wait_ns = portion(rest->wait_ns, calls, rest->calls);
    uint64_t passed = 0, taken = 0;
    for (size_t i = 0; i < IO_BUCKET_COUNT; i++) {
        passed += rest->buckets[i];
        part.buckets[i] = (uint32_t)(portion(passed, calls, rest->calls) - taken);
        rest->buckets[i] -= part.buckets[i];
        taken += part.buckets[i];
    }
    rest->calls -= calls;
    return part;
}

void io_batch_add(struct io_batch *batch, struct io_tally_key key, const struct io_sum *sum,
                  const struct io_origin *origins, size_t origin_count)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < origin_count; i++)
        samples += origins[i].samples;
    key.flags |= origin_count > 1 ? IO_APPORTIONED : 0;
    struct io_sum rest = *sum;
    for (size_t i = 0; i < origin_count && rest.calls; samples -= origins[i++].samples) {
        const uint64_t calls = (portion(2 * rest.calls, origins[i].samples, samples) + 1) / 2;
        key.thread = origins[i].thread;
        key.stack = origins[i].stack;
        if (calls) {
            const struct io_sum part = take_calls(&rest, calls);
            merge(batch, key, &part);
        }
    }
}

static struct io_tally tally_of(const struct io_tally_key *key, const struct io_sum *sum,
                                uint64_t from_ns, struct arena *arena)
{
    uint64_t buckets[IO_BUCKET_COUNT];
    size_t count = 0;
    for (uint64_t i = 0; i < IO_BUCKET_COUNT; i++)
        if (sum->buckets[i])
            buckets[count++] = (uint64_t)sum->buckets[i] << 8 | (IO_FIRST_BUCKET + i);
    const uint64_t first_us = (MAX(sum->first_ns, from_ns) - from_ns) / NS_PER_US;
    return (struct io_tally){
        .thread = key->thread,
        .stack = key->stack,
        .target = key->target,
        .operation = key->operation,
        .flags = key->flags,
        .size_class = key->size_class,
        .calls = sum->calls,
        .bytes = sum->bytes,
        .wait_ns = sum->wait_ns,
        .longest_ns = sum->longest_ns,
        .first_us = first_us,
        .span_us = (MAX(sum->last_ns, from_ns) - from_ns) / NS_PER_US - first_us,
        .histogram = {arena_copy(arena, buckets, count * sizeof(buckets[0])), count}};
}

void io_batch_write(const struct io_batch *batch, struct writer *writer, uint64_t earliest_ns,
                    uint64_t lost_calls)
{
    uint64_t from_ns = batch->sums.count ? UINT64_MAX : 0;
    VECTOR_EACH (sum, &batch->sums)
        from_ns = MIN(from_ns, sum->first_ns);
    from_ns = MAX(from_ns, earliest_ns);
    for (size_t first = 0; !first || first < batch->sums.count; first += TALLIES_A_RECORD) {
        CLEANUP(arena_deinit) struct arena arena = {0};
        const size_t count = MIN(batch->sums.count - first, TALLIES_A_RECORD);
        struct io_tally *tallies = ARENA_NEW(&arena, struct io_tally, count);
        for (size_t i = 0; i < count; i++)
            tallies[i] = tally_of(interner_key(&batch->keys, (uint32_t)(first + i + 1)),
                                  &batch->sums.items[first + i], from_ns, &arena);
        writer_add(writer, &io_calls_schema,
                   &(struct io_calls_record){from_ns, first ? 0 : lost_calls, {tallies, count}});
    }
}
