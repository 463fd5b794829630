/*
 * What the heap's library shares with krecord. A block may be freed by any thread, and a compiler
 * has a million stacks, so nothing here goes through the threads' pages. Each process keeps a
 * ledger instead: a chain of chunks, to which it appends a site for each new combination of stack,
 * thread and size class. A site holds running totals, which krecord reads whenever it likes, so a
 * process that is killed loses nothing. No address of a block and none of its contents is here.
 */
#pragma once

#include "record/heap/preload/guard_shared.h"

#define HEAP_DEPTH_LIMIT 512
#define HEAP_CHUNK_BYTES (64 * KIB)
#define CHUNKS_PER_SLOT 8
#define CHUNK_LIMIT (SLOT_LIMIT * CHUNKS_PER_SLOT)
#define LEDGER_CHUNK_LIMIT 4096
/* So many of a process's threads are told apart. The sites of later ones have tid 0. */
#define LEDGER_THREAD_LIMIT 1024
/* A sample stands for a fraction of a block more than one, so counts are in these parts. */
#define COUNT_PARTS 256

/* The owner of any chunk that is not the start of a finished ledger. */
#define CHUNK_TAKEN UINT32_MAX

struct heap_header {
    struct channel_header channel;
    uint64_t interval_bytes; /* between samples, on average; 0 to count every block */
    uint32_t counts_blocks;  /* 0 if the library is there for something else */
    uint32_t finished;       /* nobody reads the ledgers any more */

    /* Written by the target. */
    _Alignas(128) uint32_t processes_without_ledger;
    uint32_t processes_deeply_bound;    /* see deep_binding.c */
    uint32_t chunks_reached;            /* none from here on has ever been taken */
    uint32_t chunk_owners[CHUNK_LIMIT]; /* 0, CHUNK_TAKEN or a pid; only krecord frees one */

    struct guard_shared guard;
};

#define RECENT_STEP_LIMIT 256

/* The frame that a thread last had at one place on its stack. */
struct recent_step {
    uint64_t key;
    uint64_t step;
};

/* Room for one thread's unwinding. krecord does not read it. */
struct heap_slot {
    struct channel_slot channel;
    uint64_t returns[HEAP_DEPTH_LIMIT]; /* innermost first */
    uint64_t defined[HEAP_DEPTH_LIMIT]; /* of its last new site, outermost first */
    struct recent_step recent[RECENT_STEP_LIMIT];
};

#define HEAP_LAYOUT                                                                       \
    {                                                                                     \
        "KRECORD_HEAP", WHOLE_PAGES(sizeof(struct heap_header)),                          \
            WHOLE_PAGES(MAX(sizeof(struct heap_slot), HEAP_CHUNK_BYTES)), CHUNKS_PER_SLOT \
    }

enum ledger_site_flag {
    SITE_IS_WHOLE = 1,
    SITE_IS_MAPPING = 2, /* of mmap(); never sampled */
};

struct site_totals {
    uint64_t alloc_parts, alloc_bytes;
    uint64_t free_parts, free_bytes;
    uint64_t temporary_parts;
};

struct ledger_site {
    struct site_totals totals;
    /* What was live at the ledger's peak of this number. At any later one, it is what is now. */
    uint64_t peak_number, peak_bytes;
    uint64_t unreachable_count, unreachable_bytes, indirect_bytes;

    uint64_t born_ns;
    uint32_t tid;
    uint32_t base; /* an earlier site, counted from 0, whose outermost frames this one shares */
    uint16_t shared_depth, own_depth;
    uint8_t size_class;
    uint8_t flags;      /* enum ledger_site_flag */
    uint64_t returns[]; /* its own, outermost first; the allocator's caller always is */
};

/* A site is referred to by its chunk and its first word, in so many bits. */
#define SITE_BITS 25
#define SITE_WORD_BITS 13

/* In the table of blocks the key is the address, and the value the size above the site's bits. */
struct table_entry {
    uint64_t key; /* 0 if it is free */
    uint64_t value;
};

struct table_shard {
    _Alignas(64) uint32_t lock;
    uint32_t count;
    size_t capacity; /* 0 or a power of two */
    struct table_entry *entries;
};

#define SHARD_COUNT 64

struct heap_table {
    struct table_shard shards[SHARD_COUNT];
};

enum ledger_flag {
    LEDGER_OWN_MALLOC = 1, /* the program defines malloc() itself */
    LEDGER_FULL = 2,       /* some blocks went to the first site, which has no stack */
    LEDGER_MISSED = 4,     /* some calls could not be counted */
    LEDGER_SCANNED = 8,    /* the sites' unreachable blocks are filled in */
};

struct ledger_head {
    uint64_t started_ns;
    uint32_t flags;         /* enum ledger_flag */
    uint32_t other_threads; /* that were alive during the scan */
    uint64_t live_bytes;
    uint64_t peak_bytes; /* krecord zeroes it to have the peak found afresh */
    uint64_t peak_number;
    uint64_t blocks_address; /* of the process's own table of them, which --data reads there */
};

#define CHUNK_WORD_LIMIT (HEAP_CHUNK_BYTES / sizeof(uint64_t) - 8)

struct ledger_chunk {
    struct ledger_head head; /* in the first only */
    uint32_t next;           /* its index plus one. Once it is set, word_count is final */
    uint32_t word_count;
    _Alignas(64) uint64_t words[CHUNK_WORD_LIMIT]; /* sites */
};
_Static_assert(sizeof(struct ledger_chunk) == HEAP_CHUNK_BYTES, "a chunk fills its room");

static inline size_t site_words(size_t own_depth)
{
    return sizeof(struct ledger_site) / sizeof(uint64_t) + own_depth;
}
