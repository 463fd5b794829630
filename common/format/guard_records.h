/* The records of --heap-guard: how much was guarded, and the errors that were caught. */
#pragma once

#include "common/format/container.h"
#include "common/format/guard_kinds.h"
#include "common/format/schema.h"

enum {
    RECORD_GUARD_COVERAGE = RECORD_FAMILY_HEAP + 12,
    RECORD_MEMORY_ERROR
};

/* The counts are since the last such record. */
struct guard_coverage_record {
    enum guard_mode mode;
    uint64_t allocations; /* with GUARD_SAMPLE, an estimate */
    uint64_t guarded;
    uint64_t without_room; /* chosen, but all places for that size were taken */
    uint64_t too_large;    /* chosen, but too large or too strictly aligned */
    uint64_t lost_errors;
};

/* Errors of one process with the same three stacks. The rest is of the first of them. */
struct memory_error_record {
    uint64_t time_ns;
    uint32_t thread;
    enum memory_error_kind kind;
    enum memory_access access;
    enum error_moment moment;
    uint64_t count;
    uint64_t size_bytes;  /* NOT_MEASURED if the address is in no block */
    int64_t offset_bytes; /* from the start of the block */
    uint32_t access_stack;
    uint32_t alloc_stack;
    uint32_t free_stack;
};

extern const struct schema guard_coverage_schema, memory_error_schema;
