/* The sums of one interval of a ledger: waits, blame, uses and calls, in one table. */
#pragma once

#include "common/base/interner.h"
#include "common/ledger/ledger_locks.h"
#include "common/ledger/waker_shares.h"

enum row_kind {
    ROW_WAIT,
    ROW_BLAME,
    ROW_USE,
    ROW_CALL
};

struct row_key {
    enum row_kind kind;
    struct wait_key of; /* its lock is an index into the lock table */
    uint32_t holder_stack;
    struct wait_manner manner; /* equal names must be the same pointer */
};

struct row {
    struct row_key key;
    uint64_t count;
    struct wait_times times; /* wait_ns is also the blame, the hold or the time in calls */
    uint64_t longest_ns;
    bool untimed;      /* some of its calls were */
    uint32_t *buckets; /* or NULL */
    share_vector wakers;
    uint64_t folded_locks;
};

typedef VECTOR(struct thread_span) span_vector;

/* A zeroed one is empty. */
struct row_table {
    struct interner keys;
    VECTOR(struct row) rows;
    span_vector spans;
    struct arena arena;
};

void row_table_deinit(struct row_table *table);

/* Finds or adds the row, and adds to it. The pointer is good until the next call. */
struct row *row_table_add(struct row_table *table, struct row_key key, uint64_t count,
                          struct wait_times times);
void row_add_to_bucket(struct row_table *table, struct row *row, uint32_t bucket, uint64_t count);

/*
 * Writes the interval, and leaves the table empty. Past `row_limit`, the smallest rows lose
 * detail, and their stack last. Returns how many rows it wrote.
 */
size_t row_table_write(struct row_table *table, struct lock_table *locks, size_t row_limit,
                       uint64_t from_ns, uint64_t to_ns);
