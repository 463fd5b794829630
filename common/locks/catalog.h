/* What a profile's lock records define, merged and numbered afresh, and what they measured. */
#pragma once

#include "common/base/interner.h"
#include "common/format/lock_records.h"
#include "common/locks/runtimes.h"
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
    uint32_t group;
    bool is_event; /* no lock is known: threads contend through a pipe, a signal or the like */
};

/* Locks of one call path and role; see lock_groups.h. */
struct lock_group {
    const char *name; /* "symbol", "mutex in pay" or "GIL" */
    const char *kind;
    enum role_evidence evidence; /* of its costliest waits */
    enum runtime_lock runtime_lock;
};

/* Waits that are judged together; see habits.h. It has no padding. */
struct habit_key {
    enum wait_reason reason;
    enum lock_kind kind;
    uint32_t global; /* the lock, if it is one */
    uint32_t stack;
};

struct habit_verdict {
    enum role_evidence evidence;
    uint32_t group; /* 0 if its waits are neither for a lock nor contention */
};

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
    VECTOR(struct lock_group) groups;       /* 0 is none */
    const char *hidden_runtime;             /* one whose locks no mode sees, like "Go"; or NULL */
    struct site_finder sites;               /* it steps over the wrappers that waits share */

    /* Private. */
    struct interner strings;
    struct id_map lock_ids, function_ids; /* by input and the file's id */
    struct interner habit_keys;
    VECTOR(struct habit_verdict) verdicts; /* as those are numbered, from 0 */
    struct id_map locks_in_groups;         /* by lock and group */
};

/* An ERROR_NO_DATA if no input was recorded with --locks. Initialises it even then. */
MUST_CHECK struct error *lock_catalog_init(struct lock_catalog *catalog, const struct query *query);
/* The same in two steps, of which the second takes a pass. Before it, no wait has a role or group.
 */
MUST_CHECK struct error *lock_catalog_init_unjudged(struct lock_catalog *catalog,
                                                    const struct query *query);
void lock_catalog_judge(struct lock_catalog *catalog);
void lock_catalog_deinit(struct lock_catalog *catalog);
#define AUTO_LOCK_CATALOG CLEANUP(lock_catalog_deinit)

/* From a file's ids. */
uint32_t catalog_lock(const struct lock_catalog *catalog, const struct input *input, uint32_t id);
uint32_t catalog_function(const struct lock_catalog *catalog, const struct input *input,
                          uint32_t id);

/* These take the lock that catalog_lock() gives. */
struct habit_key catalog_habit_key(const struct lock_catalog *catalog, struct wait_key key);
/* Also replaces the key's lock with the one that it is in the verdict's group. */
struct habit_verdict catalog_verdict(const struct lock_catalog *catalog, struct wait_key *key);

static inline const struct lock_group *catalog_group_of(const struct lock_catalog *catalog,
                                                        uint32_t lock)
{
    return &catalog->groups.items[catalog->locks.items[lock].group];
}

static inline bool catalog_lock_is_ranked(const struct lock_catalog *catalog, uint32_t lock)
{
    return role_is_ranked(evidence_role(catalog_group_of(catalog, lock)->evidence));
}

/* Names a lock that is no global after this location, as its first user. */
void catalog_name_after(struct lock_catalog *catalog, uint32_t lock, uint32_t location);

static inline uint64_t catalog_measured(const struct lock_catalog *catalog,
                                        enum lock_measure measure, uint64_t value)
{
    return catalog->measures & measure ? value : NOT_MEASURED;
}

const char *lock_mode_name(enum lock_mode mode);
