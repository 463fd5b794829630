/* Sampled loads and stores, and what they touched. docs/format-data.md is the specification. */
#pragma once

#include "common/format/counter_records.h"

enum {
    RECORD_ACCESSES = 112,
    RECORD_DATA_CAPTURE,
    RECORD_DATA_OBJECTS,
    RECORD_DATA_VARIABLES,
};

enum access_source {
    ACCESS_FROM_REGISTERS = 1, /* of a CPU sample, and the instruction that held it up */
    ACCESS_FROM_EVENT = 2,     /* a precise event's address, as with Intel's PEBS */
    ACCESS_FROM_SPE = BRANCH_SOURCE_SPE,
    ACCESS_FROM_IBS = BRANCH_SOURCE_IBS,
};

enum access_flag {
    ACCESS_LOADS = 1,
    ACCESS_STORES = 2,
    ACCESS_IS_ATOMIC = 4,
    ACCESS_WALKED_TABLES = 8,   /* it missed every TLB */
    ACCESS_IS_REMOTE = 16,      /* the data came from another socket or node */
    ACCESS_FOUND_MODIFIED = 32, /* in another core's cache; most CPUs do not tell */
    ACCESS_IS_STORED_BACK = 64, /* a load, just after which the code stores to the same place */
    ACCESS_HAS_STRIDE = 128,
    ACCESS_FILLS_STRIDE = 256, /* its loop also touches most cache lines in between */
};

/* Why an access has no address. */
enum access_gap {
    GAP_NONE,
    GAP_OVERWRITTEN, /* it loaded into its own base, as when following pointers */
    GAP_JUMPED_TO,   /* the instruction before the sample need not be the one that ran */
    GAP_HIDDEN_BASE, /* thread-local storage on x86-64, or a vector of addresses */
    GAP_UNMAPPED,    /* by the time that krecord looked */
    GAP_UNDECODED,   /* the code has no file, or its function no known start */
    GAP_COUNT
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
    uint32_t object;         /* or 0 */
    uint64_t offset;         /* see enum data_kind */
    uint32_t size_bytes;     /* 0 if unknown */
    enum access_gap gap;
    uint32_t sample_stack; /* of the CPU sample that it was worked out from; or 0 */
    int64_t stride_bytes;
    uint32_t loop_stack;     /* with a stride: of the jump that closes the loop, alone */
    uint64_t node, cpu_node; /* of the page and of the CPU; each may be NOT_MEASURED */
};

struct accesses_record {
    enum access_source source;
    LIST(struct access_row) rows;
};

/* The machine. Either number may be NOT_MEASURED. */
struct data_capture_record {
    uint64_t line_bytes; /* the longest of its caches' */
    uint64_t node_count;
};

enum data_kind {
    DATA_UNKNOWN,
    DATA_IMAGE,   /* a module's variables; an offset is an ELF virtual address */
    DATA_BLOCK,   /* heap blocks of one site; an offset is from a block's start */
    DATA_STACK,   /* it has no offsets */
    DATA_MAPPING, /* an offset is in its file, or else from its start */
    DATA_KERNEL,
    DATA_KIND_COUNT
};

struct data_object_entry {
    enum data_kind kind;
    uint32_t module;            /* of an image */
    uint32_t stack;             /* that allocated a block */
    uint64_t start, size_bytes; /* of a mapping without a name */
    uint64_t shared_inode;      /* of a mapping that other processes may share; else 0 */
    const char *name;           /* of a mapping; may be empty */
};

/* A segment's objects are numbered from 1, in the order of their definitions. */
struct data_objects_record {
    uint32_t first_object;
    LIST(struct data_object_entry) objects;
};

/* A variable, a member of one, or a further dimension of an array. */
struct data_part {
    uint32_t parent; /* an earlier part, counted from 1; 0 for a variable */
    uint64_t offset; /* in the parent, or in an element of that; a variable's address */
    uint64_t size_bytes;
    uint64_t element_bytes; /* if it is an array */
    const char *name;       /* may be empty */
};

/* Those of a module that were touched. */
struct data_variables_record {
    uint32_t module;
    LIST(struct data_part) parts;
};

extern const struct schema accesses_schema, data_capture_schema, data_objects_schema,
    data_variables_schema;
