/*
 * Hardware counters and branch outcomes. These records hold raw counts and the CPU's identity;
 * every formula is applied when reading. docs/format-counters.md is the specification.
 */
#pragma once

#include "common/format/container.h"
#include "common/format/schema.h"

enum {
    RECORD_PMU = RECORD_FAMILY_COUNTERS,
    RECORD_COUNTER_GROUP,
    RECORD_COUNTER_TOTALS,
    RECORD_COUNTER_SHARES,
    RECORD_BRANCH_SOURCE,
    RECORD_BRANCH_SITES,
};

/* The notes with which the recorder says why a view will have nothing to show. */
#define NOTE_NO_TOPDOWN "topdown-unavailable"
#define NOTE_TOPDOWN_LIMITED "topdown-limited"
#define NOTE_TOPDOWN_THREADS_LIMITED "topdown-threads-limited"
#define NOTE_TOPDOWN_LOST "topdown-samples-lost"
#define NOTE_TOPDOWN_THROTTLED "topdown-samples-throttled"
#define NOTE_NO_TOPDOWN_FUNCTIONS "topdown-functions-unavailable"
#define NOTE_NO_BRANCHES "branches-unavailable"
#define NOTE_NO_BRANCH_SITES "branch-sites-unavailable"
#define NOTE_BRANCH_ENTRIES                                               \
    "branch-entries" /* there are no counters, and each entry counts once \
                      */
#define NOTE_BRANCHES_LOST "branch-samples-lost"
#define NOTE_SIMULATION_INCOMPLETE "simulation-incomplete"

/* One kind of core. */
struct pmu_record {
    uint32_t id;
    const char *name;
    uint32_t vendor; /* enum cpu_vendor */
    uint32_t family, model, stepping;
    uint64_t midr;
    uint32_t slots; /* a cycle, if the kernel tells; else 0 */
    bool smt_active;
    bool any_thread;        /* counting a core's other thread too was permitted */
    uint32_t topdown_level; /* the deepest that was asked for; 0 for none */
};

struct counter_item {
    const char *name; /* as the formulas know it */
    uint32_t type;
    uint64_t config;
};

/* Counters that ran together or not at all. One of them is "cycles". */
struct counter_group_record {
    uint32_t id;
    uint32_t pmu;
    LIST(struct counter_item) counters;
};

/* What a group counted during an interval. */
struct count_row {
    uint32_t group;
    uint32_t thread; /* or 0 */
    uint32_t stack;  /* of the sampled address alone; or 0 */
    uint64_t cpu;    /* or NOT_MEASURED */
    uint64_t enabled_ns;
    uint64_t running_ns;
    LIST(uint64_t) counts;
};

/* Totals add up to all that was counted. Shares are the part that is known by thread or stack. */
struct counts_record {
    uint64_t from_ns, to_ns;
    LIST(struct count_row) rows;
};

/* The first four run from the least exact to the most. The last two sample whole operations. */
enum branch_source {
    BRANCH_SOURCE_COUNTS, /* totals without addresses */
    BRANCH_SOURCE_SKID,
    BRANCH_SOURCE_PRECISE,
    BRANCH_SOURCE_STACK,
    BRANCH_SOURCE_SIMULATED,
    BRANCH_SOURCE_SPE,
    BRANCH_SOURCE_IBS,
    BRANCH_SOURCE_COUNT
};

enum branch_kind {
    BRANCH_UNKNOWN,
    BRANCH_CONDITIONAL,
    BRANCH_INDIRECT, /* jumps and calls, but not returns */
    BRANCH_CALL,
    BRANCH_RETURN,
    BRANCH_JUMP, /* direct and unconditional */
    BRANCH_KIND_COUNT
};

/* Says that branches were recorded, and how. */
struct branch_source_record {
    enum branch_source source;
};

struct branch_site_row {
    uint32_t stack;  /* of that one address */
    uint32_t thread; /* or 0 */
    enum branch_kind kind;
    uint64_t executed; /* for samples, the sum of their periods */
    uint64_t mispredicted;
    uint64_t sightings; /* the samples or stack entries behind `executed` */
};

struct branch_sites_record {
    uint64_t from_ns, to_ns;
    uint64_t enabled_ns, running_ns; /* of the sampled events, in that time */
    uint64_t instructions;           /* as simulated; else NOT_MEASURED */
    LIST(struct branch_site_row) sites;
};

extern const struct schema pmu_schema, counter_group_schema, counter_totals_schema,
    counter_shares_schema, branch_source_schema, branch_sites_schema;
