/*
 * Parses a heap dump. Both kinds are text: a header, the stacks with "LIVE: BYTES [ALLOCATED:
 * BYTES]" for each, and then /proc/self/maps after "MAPPED_LIBRARIES:".
 *
 *     heap profile: 2: 64 [3: 96] @ heapprofile        heap_v2/524288
 *      2: 64 [3: 96] @ 0x4011d6 0x401204                 t*: 2: 64 [0: 0]
 *                                                      @ 0x4011d6 0x401204
 *                                                        t*: 2: 64 [0: 0]
 */
#pragma once

#include "common/import/gperftools/parser.h"

#define GPERFTOOLS_HEAP_START "heap profile:"
#define JEMALLOC_START "heap_v2/"

/* In the order of the file. */
enum dump_figure {
    DUMP_LIVE_COUNT,
    DUMP_LIVE_BYTES,
    DUMP_ALLOC_COUNT,
    DUMP_ALLOC_BYTES,
    DUMP_FIGURE_COUNT
};

struct dump_figures {
    uint64_t values[DUMP_FIGURE_COUNT];
};

struct heap_dump {
    /* Its entries' addresses are all return addresses. It is complete if its mappings began. */
    struct gperftools_profile stacks;
    VECTOR(struct dump_figures) figures; /* by entry; scaled up from the samples */
    uint64_t interval_bytes;             /* 0 if every block is there */
    bool has_allocated;
};

/* After a byte order mark and blank lines. */
bool heap_dump_starts_with(struct bytes file, const char *start);

/* Fills a zeroed dump, which needs its deinit after an error too. */
MUST_CHECK struct error *heap_dump_parse(struct heap_dump *dump, struct bytes file);
void heap_dump_deinit(struct heap_dump *dump);
