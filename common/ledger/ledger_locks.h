/*
 * The locks that a ledger knows. A lock is first a candidate. When an interval is written, the
 * candidates that matter most are defined in the file, and the rest fold into one lock of each kind
 * and are forgotten. The bar rises as more are defined, so a hot lock always gets its own row.
 */
#pragma once

#include "common/base/id_map.h"
#include "common/ledger/ledger.h"
#include "common/symbols/variables.h"

/* A budget that refills with time. */
struct allowance {
    uint64_t left;
    uint64_t refilled_ns;
};

static inline void allowance_refill(struct allowance *allowance, uint64_t time_ns,
                                    uint64_t per_second, uint64_t limit)
{
    const uint64_t elapsed_ns = time_ns - MIN(time_ns, allowance->refilled_ns);
    allowance->left = MIN(limit, allowance->left + elapsed_ns / NS_PER_MS * per_second / 1000);
    allowance->refilled_ns += elapsed_ns - elapsed_ns % NS_PER_MS;
}

struct known_lock {
    struct lock_record record; /* its id is 0 while it is a candidate */
    uint64_t key;
    uint32_t address_space;
    struct code_place place; /* module 0 unless it lies in a module's image */
    uint64_t wait_ns;        /* as a candidate */
    uint64_t acquisitions;
    bool changed; /* since it was defined */
};

struct lock_table {
    struct writer *writer;
    struct tracker *tracker;
    VECTOR(struct known_lock) locks; /* none, each kind's rare ones, the defined, the candidates */
    size_t first_candidate;
    struct id_map by_key;
    uint32_t last_id;
    struct allowance definitions;
    struct variable_names variables;
};

void lock_table_init(struct lock_table *table, struct writer *writer, struct tracker *tracker);
void lock_table_deinit(struct lock_table *table);
/* Forgets every lock, but not the names of variables, which are slow to read. */
void lock_table_restart(struct lock_table *table);

/* The lock's index, good until lock_table_forget(); 0 for no lock. */
uint32_t lock_table_find(struct lock_table *table, struct lock_ref lock, uint32_t user_stack);
/* The index of the rare locks of this one's kind. */
uint32_t lock_table_other(const struct lock_table *table, uint32_t index);

/* Defines the candidates that deserve it. */
void lock_table_admit(struct lock_table *table, uint64_t time_ns);
/* After that: the index itself, or that of the lock it folds into. */
uint32_t lock_table_fold(const struct lock_table *table, uint32_t index);
/* The id in the file, of a lock that is defined now if it was not. */
uint32_t lock_table_id(struct lock_table *table, uint32_t index);
/* Drops the remaining candidates. */
void lock_table_forget(struct lock_table *table);
