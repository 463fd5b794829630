/* Loads and stores that the CPU sampled. docs/format-counters.md is the specification. */
#pragma once

#include "common/format/counter_records.h"

enum {
    RECORD_ACCESSES = 112
};

enum access_flag {
    ACCESS_LOADS = 1,
    ACCESS_STORES = 2,
    ACCESS_IS_ATOMIC = 4,
    ACCESS_WALKED_TABLES = 8,   /* it missed every TLB */
    ACCESS_IS_REMOTE = 16,      /* the data came from another socket or node */
    ACCESS_FOUND_MODIFIED = 32, /* in another core's cache; most CPUs do not tell */
};

/* Where the data was. */
enum access_level {
    ACCESS_LEVEL_UNKNOWN,
    ACCESS_LEVEL_1,
    ACCESS_LEVEL_2,
    ACCESS_LEVEL_SHARED_CACHE,
    ACCESS_LEVEL_OTHER_CORE,
    ACCESS_LEVEL_MEMORY,
    ACCESS_LEVEL_DEVICE,
    ACCESS_LEVEL_BEYOND_1, /* and no more is known */
};

struct access_row {
    uint64_t time_ns;
    uint32_t thread;
    uint64_t cpu;   /* or NOT_MEASURED */
    uint32_t stack; /* of the instruction alone */
    uint64_t address;
    uint32_t flags; /* enum access_flag */
    enum access_level level;
    uint64_t latency_cycles; /* or NOT_MEASURED */
    uint64_t source_code;    /* the CPU's own number for the level; or NOT_MEASURED */
    uint64_t weight;         /* the accesses that it stands for; or NOT_MEASURED */
};

struct accesses_record {
    enum branch_source source; /* SPE or IBS */
    LIST(struct access_row) rows;
};

extern const struct schema accesses_schema;
