/* Reads one process's ledger into its account. The target can write all of it, at any moment. */
#pragma once

#include "record/heap/book/book.h"
#include "record/heap/preload/shared.h"
#include "record/runtime/injection.h"

/* A return address and its callers. They are kept so that a later segment can have the stack too.
 */
struct return_node {
    uint64_t address;
    uint32_t caller; /* its index plus one; or 0 */
};

struct read_site {
    const struct ledger_site *shared;
    uint32_t innermost; /* a node's index plus one; or 0 */
    uint32_t tid;
    uint32_t reference; /* see SITE_BITS; they rise */
    uint16_t depth;
    bool is_whole;
};

struct ledger_reader {
    struct injection *injection;
    uint32_t pid;
    uint64_t started_ns;
    struct ledger_head *head;
    u32_vector chunks;

    /* Private. */
    struct heap_account account;
    uint32_t read_words; /* of the last chunk */
    VECTOR(struct read_site) sites;
    VECTOR(struct return_node) nodes;
    uint64_t peak_number;
};

struct ledger_reader *ledger_reader_create(struct injection *injection, uint32_t pid,
                                           uint32_t chunk, struct heap_book *book,
                                           enum heap_source source);
void ledger_reader_destroy(struct ledger_reader *reader);

/*
 * Gives stacks to the sites that were defined by then, for which the tracker must have the
 * mappings. False if later ones remain.
 */
bool ledger_reader_define(struct ledger_reader *reader, uint64_t time_ns);
/* Writes what has changed. With HEAP_ENDS among the flags, it writes the leaks too. */
void ledger_reader_read(struct ledger_reader *reader, uint64_t time_ns, uint32_t flags,
                        uint64_t anonymous_bytes);
/* The stack of a site that the table of blocks refers to; 0 if there is none. */
uint32_t ledger_reader_stack(struct ledger_reader *reader, uint32_t reference);
void ledger_reader_begin_segment(struct ledger_reader *reader, uint64_t time_ns);
