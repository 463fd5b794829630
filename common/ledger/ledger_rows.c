#include "common/ledger/ledger_rows.h"

void row_table_deinit(struct row_table *table)
{
    interner_deinit(&table->keys);
    vector_deinit(&table->rows);
    arena_deinit(&table->arena);
    *table = (struct row_table){0};
}

struct row *row_table_add(struct row_table *table, struct row_key key, uint64_t count,
                          struct wait_times times)
{
    const uint32_t number = interner_add(&table->keys, &key, sizeof(key));
    if (number > table->rows.count)
        vector_push(&table->rows, (struct row){.key = key});
    struct row *row = &table->rows.items[number - 1];
    row->count += count;
    wait_times_add(&row->times, times);
    return row;
}

void row_add_to_bucket(struct row_table *table, struct row *row, uint32_t bucket, uint64_t count)
{
    if (!row->buckets)
        row->buckets = ARENA_NEW(&table->arena, uint32_t, WAIT_BUCKET_COUNT);
    row->buckets[bucket] += (uint32_t)MIN(count, UINT32_MAX - row->buckets[bucket]);
}

static void merge_row(struct row_table *table, struct row_key key, const struct row *from)
{
    struct row *row = row_table_add(table, key, from->count, from->times);
    row->longest_ns = MAX(row->longest_ns, from->longest_ns);
    row->untimed |= from->untimed;
    if (!row->buckets) {
        row->buckets = from->buckets;
        return;
    }
    for (uint32_t bucket = 0; from->buckets && bucket < WAIT_BUCKET_COUNT; bucket++)
        row_add_to_bucket(table, row, bucket, from->buckets[bucket]);
}

enum detail {
    DETAIL_ALL,
    DETAIL_LOCK,
    DETAIL_NONE
};

/* Rows after the first `kept` are cut down to this much detail. Their buckets are reused. */
static void regroup(struct row_table *table, const struct lock_table *locks, size_t kept,
                    enum detail detail)
{
    struct row_table merged = {.arena = table->arena};
    table->arena = (struct arena){0};
    for (size_t i = 0; i < table->rows.count; i++) {
        struct row_key key = table->rows.items[i].key;
        key.of.lock = lock_table_fold(locks, key.of.lock);
        if (i >= kept && detail >= DETAIL_LOCK)
            key.of.thread = key.of.stack = 0;
        if (i >= kept && detail >= DETAIL_NONE)
            key.of.lock = lock_table_other(locks, key.of.lock);
        merge_row(&merged, key, &table->rows.items[i]);
    }
    row_table_deinit(table);
    *table = merged;
}

/* An acquisition or a call counts as this much time, so that busy rows keep their detail too. */
static uint64_t importance(const struct row *row)
{
    return (row->key.kind == ROW_USE ? 0 : row->times.wait_ns) + row->count * 20;
}

static int compare_importance(const void *a, const void *b)
{
    return COMPARE(importance(b), importance(a));
}

static void shrink(struct row_table *table, const struct lock_table *locks, size_t row_limit)
{
    regroup(table, locks, 0, DETAIL_ALL);
    if (table->rows.count > row_limit) {
        vector_sort(&table->rows, compare_importance);
        regroup(table, locks, row_limit / 2, DETAIL_LOCK);
    }
    if (table->rows.count > row_limit) {
        vector_sort(&table->rows, compare_importance);
        regroup(table, locks, row_limit, DETAIL_NONE);
    }
}

static struct wait_tally wait_tally_of(const struct row *row, struct wait_key key,
                                       struct arena *arena)
{
    uint64_t items[WAIT_BUCKET_COUNT];
    size_t count = 0;
    for (uint32_t bucket = 0; row->buckets && bucket < WAIT_BUCKET_COUNT; bucket++)
        if (row->buckets[bucket])
            items[count++] = (uint64_t)row->buckets[bucket] << 8 | bucket;
    const uint64_t *copy = arena_copy(arena, items, count * sizeof(items[0]));
    return (struct wait_tally){key, row->count, row->times, row->longest_ns, {copy, count}};
}

size_t row_table_write(struct row_table *table, struct lock_table *locks, size_t row_limit,
                       uint64_t from_ns, uint64_t to_ns)
{
    shrink(table, locks, row_limit);
    AUTO_VECTOR VECTOR(struct wait_tally) waits = {0};
    AUTO_VECTOR VECTOR(struct blame_tally) blames = {0};
    AUTO_VECTOR VECTOR(struct use_tally) uses = {0};
    AUTO_VECTOR VECTOR(struct call_tally) calls = {0};
    VECTOR_EACH (row, &table->rows) {
        struct wait_key key = row->key.of;
        key.lock = lock_table_id(locks, key.lock);
        const uint64_t time_ns = row->untimed ? NOT_MEASURED : row->times.wait_ns;
        if (row->key.kind == ROW_WAIT)
            vector_push(&waits, wait_tally_of(row, key, &table->arena));
        else if (row->key.kind == ROW_BLAME)
            vector_push(&blames, (struct blame_tally){key.lock, key.thread, key.stack, time_ns});
        else if (row->key.kind == ROW_USE)
            vector_push(&uses, (struct use_tally){key.lock, key.thread, row->count, time_ns});
        else
            vector_push(&calls, (struct call_tally){key.function, key.thread, key.stack, row->count,
                                                    time_ns});
    }
    const size_t row_count = table->rows.count;
    if (row_count)
        writer_add(locks->writer, &wait_interval_schema,
                   &(struct wait_interval_record){from_ns, to_ns, LIST_OF(waits), LIST_OF(blames),
                                                  LIST_OF(uses), LIST_OF(calls)});
    row_table_deinit(table);
    return row_count;
}
