#include "record/data/blocks.h"

#include "common/base/clock.h"
#include "record/heap/ledger_reader.h"
#include "record/live/proc_text.h"

#define SHARD_ENTRY_LIMIT (1 << 17) /* so a copy has at most 128 MiB */
#define TIME_PER_COST 50
#define LONGEST_REST_NS (10 * NS_PER_S)

void block_finder_deinit(struct block_finder *finder)
{
    VECTOR_EACH (census, &finder->last)
        vector_deinit(&census->blocks);
    vector_deinit(&finder->last);
}

static int compare_blocks(const void *left, const void *right)
{
    return COMPARE(((const struct table_entry *)left)->key,
                   ((const struct table_entry *)right)->key);
}

/* The table changes meanwhile. What is missed or torn is not the same in the next copy. */
static void copy_shard(struct block_census *census, const struct table_shard *shard)
{
    if (!shard->count || shard->capacity > SHARD_ENTRY_LIMIT)
        return;
    vector_reserve(&census->blocks, census->blocks.count + shard->capacity);
    struct table_entry *copy = census->blocks.items + census->blocks.count;
    const size_t size = proc_read_memory(census->pid, (uintptr_t)shard->entries, copy,
                                         shard->capacity * sizeof(*copy));
    for (size_t i = 0; i < size / sizeof(*copy); i++)
        if (copy[i].key)
            census->blocks.items[census->blocks.count++] = copy[i];
}

static struct block_census take_census(const struct ledger_reader *reader)
{
    struct block_census census = {reader->pid, reader->started_ns};
    struct heap_table table;
    if (proc_read_memory(reader->pid, LOAD(reader->head->blocks_address), &table, sizeof(table)) ==
        sizeof(table))
        for (size_t i = 0; i < SHARD_COUNT; i++)
            copy_shard(&census, &table.shards[i]);
    vector_sort(&census.blocks, compare_blocks);
    return census;
}

static const struct block_census *find_census(const census_vector *all,
                                              const struct ledger_reader *reader)
{
    VECTOR_EACH (census, all)
        if (census->pid == reader->pid && census->started_ns == reader->started_ns)
            return census;
    return NULL;
}

/* Zeros if there is none. */
static struct table_entry block_at(const struct block_census *census, uint64_t address)
{
    size_t low = 0, high = census ? census->blocks.count : 0;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (census->blocks.items[middle].key > address)
            high = middle;
        else
            low = middle + 1;
    }
    const struct table_entry block = low ? census->blocks.items[low - 1] : (struct table_entry){0};
    return address - block.key < block.value >> SITE_BITS ? block : (struct table_entry){0};
}

static void place_in_block(struct block_finder *finder, census_vector *now,
                           struct access_sink *sink, struct pending_access *access)
{
    struct ledger_reader *reader = ledgers_reader_of(finder->ledgers, access->pid);
    if (!reader)
        return;
    if (!find_census(now, reader))
        vector_push(now, take_census(reader));
    const struct table_entry before =
        block_at(find_census(&finder->last, reader), access->row.address);
    const struct table_entry after = block_at(find_census(now, reader), access->row.address);
    const uint32_t stack = after.key && before.key == after.key && before.value == after.value
                               ? ledger_reader_stack(reader, after.value % (1 << SITE_BITS))
                               : 0;
    if (!stack)
        return;
    access->row.object =
        access_sink_object(sink, &(struct data_object_entry){DATA_BLOCK, .stack = stack});
    access->row.offset = access->row.address - after.key;
}

void block_finder_apply(struct block_finder *finder, struct access_sink *sink, uint64_t time_ns)
{
    const uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    census_vector now = {0};
    VECTOR_EACH (access, &sink->pending)
        if (access->kind == DATA_MAPPING)
            place_in_block(finder, &now, sink, access);
    block_finder_deinit(finder);
    finder->last = now;
    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    finder->due_ns = time_ns + MIN(cost_ns * TIME_PER_COST, LONGEST_REST_NS);
}
