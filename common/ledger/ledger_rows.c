#include "common/ledger/ledger_rows.h"

/* A lock with less than this part of an interval's waiting is the first detail to go. */
#define MINOR_LOCK_PART 256
#define SHARES_PER_ROW 3

void row_table_deinit(struct row_table *table)
{
    interner_deinit(&table->keys);
    VECTOR_EACH (row, &table->rows)
        vector_deinit(&row->wakers);
    vector_deinit(&table->rows);
    vector_deinit(&table->spans);
    arena_deinit(&table->arena);
    *table = (struct row_table){0};
}

struct row *row_table_add(struct row_table *table, struct row_key key, uint64_t count,
                          struct wait_times times)
{
    /* The structure itself has padding. */
    const uint64_t words[] = {
        key_pair(key.kind << 24 | key.of.reason << 16 | key.manner.entry << 8 | key.manner.timeout,
                 key.of.function),
        key_pair(key.of.lock, key.of.thread), key_pair(key.of.stack, key.holder_stack),
        key.manner.kernel_stack, (uintptr_t)key.manner.syscall};
    const uint32_t number = interner_add(&table->keys, words, sizeof(words));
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
    row->folded_locks += from->folded_locks + (key.of.lock != from->key.of.lock);
    VECTOR_EACH (share, &from->wakers)
        shares_add(&row->wakers, *share);
    if (!row->buckets) {
        row->buckets = from->buckets;
        return;
    }
    for (uint32_t bucket = 0; from->buckets && bucket < WAIT_BUCKET_COUNT; bucket++)
        row_add_to_bucket(table, row, bucket, from->buckets[bucket]);
}

/* What the smallest rows give up, in this order. */
enum loss {
    LOSE_NOTHING,
    LOSE_MINOR_LOCK,
    LOSE_THREAD,
    LOSE_STACK,
    LOSE_LOCK,
};

/* For each index of the lock table, whether it is neither a global nor much waited for. */
static bool *find_minor_locks(const struct row_table *table, const struct lock_table *locks)
{
    AUTO_VECTOR VECTOR(uint64_t) waited_ns = {0};
    vector_resize(&waited_ns, locks->locks.count);
    uint64_t total_ns = 0;
    VECTOR_EACH (row, &table->rows) {
        if (row->key.kind == ROW_WAIT && row->key.of.lock) {
            waited_ns.items[row->key.of.lock] += row->times.wait_ns;
            total_ns += row->times.wait_ns;
        }
    }
    VECTOR(bool) minor = {0};
    for (size_t i = 0; i < waited_ns.count; i++)
        vector_push(&minor, !locks->locks.items[i].place.module &&
                                waited_ns.items[i] < total_ns / MINOR_LOCK_PART);
    return minor.items;
}

static struct row_key cut_down(struct row_key key, const struct lock_table *locks, bool minor,
                               enum loss loss)
{
    if (loss >= LOSE_LOCK || (loss >= LOSE_MINOR_LOCK && minor && key.kind != ROW_USE))
        key.of.lock = lock_table_other(locks, key.of.lock);
    if (loss >= LOSE_THREAD)
        key.of.thread = 0;
    if (loss >= LOSE_STACK)
        key.of.stack = key.holder_stack = key.manner.kernel_stack = 0;
    return key;
}

/* Rows after the first `kept` suffer the loss. Their buckets are reused. */
static void regroup(struct row_table *table, const struct lock_table *locks, size_t kept,
                    enum loss loss)
{
    AUTO_FREE bool *minor = find_minor_locks(table, locks);
    struct row_table merged = {.arena = table->arena, .spans = table->spans};
    table->arena = (struct arena){0};
    table->spans = (span_vector){0};
    for (size_t i = 0; i < table->rows.count; i++) {
        struct row_key key = table->rows.items[i].key;
        key.of.lock = lock_table_fold(locks, key.of.lock);
        if (i >= kept)
            key = cut_down(key, locks, minor[key.of.lock], loss);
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

static size_t share_count(const struct row_table *table)
{
    size_t count = 0;
    VECTOR_EACH (row, &table->rows)
        count += row->wakers.count;
    return count;
}

static void shrink(struct row_table *table, const struct lock_table *locks, size_t row_limit)
{
    regroup(table, locks, 0, LOSE_NOTHING);
    for (enum loss loss = LOSE_MINOR_LOCK; loss <= LOSE_LOCK && table->rows.count > row_limit;
         loss++) {
        vector_sort(&table->rows, compare_importance);
        regroup(table, locks, loss == LOSE_LOCK ? row_limit : row_limit / 2, loss);
    }
    for (size_t kept = 16; kept && share_count(table) > SHARES_PER_ROW * row_limit; kept /= 2)
        VECTOR_EACH (row, &table->rows)
            shares_trim(&row->wakers, kept);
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
    return (struct wait_tally){
        key,           row->count,      row->times,           row->longest_ns,
        {copy, count}, row->key.manner, LIST_OF(row->wakers), row->folded_locks};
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
            vector_push(&blames, (struct blame_tally){key.lock, key.thread, row->key.holder_stack,
                                                      time_ns, key.stack});
        else if (row->key.kind == ROW_USE)
            vector_push(&uses, (struct use_tally){key.lock, key.thread, row->count, time_ns});
        else
            vector_push(&calls, (struct call_tally){key.function, key.thread, key.stack, row->count,
                                                    time_ns});
    }
    const size_t row_count = table->rows.count;
    if (row_count || table->spans.count)
        writer_add(locks->writer, &wait_interval_schema,
                   &(struct wait_interval_record){from_ns, to_ns, LIST_OF(waits), LIST_OF(blames),
                                                  LIST_OF(uses), LIST_OF(calls),
                                                  LIST_OF(table->spans)});
    row_table_deinit(table);
    return row_count;
}
