/* What a profile's lock records define, merged and numbered afresh, and what they measured. */
#pragma once

#include "common/base/interner.h"
#include "common/format/lock_records.h"
#include "common/locks/sites.h"
#include "common/query/query.h"

/* A global of one name in several inputs is one lock. */
struct lock_identity {
    const char *name; /* "symbol", "0x5581 (first user)", "[other locks]" or "[unknown lock]" */
    enum lock_kind kind;
    bool is_global;
    uint32_t pid;     /* 0 if there are several */
    uint64_t address; /* the same */
    uint32_t first_stack;
    bool has_open_wait, has_ended_wait;
};

/*
 * Waiting for work is not contention. A semaphore or bare futex may serve either end, and is taken
 * for a lock unless every wait for it lasted to the end: it was never given to anyone.
 */
static inline bool lock_is_idle(const struct lock_identity *lock)
{
    return lock->kind == LOCK_COND || ((lock->kind == LOCK_SEMAPHORE || lock->kind == LOCK_FUTEX) &&
                                       lock->has_open_wait && !lock->has_ended_wait);
}

struct lock_function {
    const char *name;
    bool probed;
};

struct lock_catalog {
    const struct query *query;
    const struct profile *profile;
    enum lock_mode mode; /* of the first input that has lock records */
    uint32_t measures;   /* the enum lock_measure that hold for all such inputs */
    uint64_t lost_events;
    VECTOR(struct lock_identity) locks;     /* 0 is unknown */
    VECTOR(struct lock_function) functions; /* 0 is unknown */
    struct site_finder sites;

    /* Private. */
    struct interner strings;
    struct id_map lock_ids, function_ids; /* by input and the file's id */
};

/* An ERROR_NO_DATA if no input was recorded with --locks. Initialises it even then. */
MUST_CHECK struct error *lock_catalog_init(struct lock_catalog *catalog, const struct query *query);
void lock_catalog_deinit(struct lock_catalog *catalog);
#define AUTO_LOCK_CATALOG CLEANUP(lock_catalog_deinit)

/* From a file's ids. */
uint32_t catalog_lock(const struct lock_catalog *catalog, const struct input *input, uint32_t id);
uint32_t catalog_function(const struct lock_catalog *catalog, const struct input *input,
                          uint32_t id);

/* Names a lock that is no global after this location, as its first user. */
void catalog_name_after(struct lock_catalog *catalog, uint32_t lock, uint32_t location);

static inline uint64_t catalog_measured(const struct lock_catalog *catalog,
                                        enum lock_measure measure, uint64_t value)
{
    return catalog->measures & measure ? value : NOT_MEASURED;
}

const char *lock_mode_name(enum lock_mode mode);
