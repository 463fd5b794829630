/* Books what one JVM tells of its heap. */
#pragma once

#include "record/heap/book/book.h"
#include "record/java/histogram.h"
#include "record/java/tids.h"

/* What all JVMs of a recording share. Fill in the book, and leave the rest zero. */
struct java_books {
    struct heap_book *book;
    u64_vector switches_ns; /* when the recording was paused, resumed, paused... */
    struct interner class_names;
    uint32_t module;
    uint64_t interval_bytes; /* as described; 0 before that */
    bool describes_census;
};

struct java_accounts {
    struct java_books *books;
    struct outer_tids tids;

    /* Private. */
    struct heap_account account;
    struct interner site_keys;
    VECTOR(struct heap_totals) totals; /* by site */
    VECTOR(struct timed_allocation) pending;
    struct id_map threads; /* by the JVM's tid */
    uint64_t latest_chunk_ns, sampled_bytes, sample_count;
};

void java_books_deinit(struct java_books *books);
void java_accounts_init(struct java_accounts *accounts, struct java_books *books, uint32_t pid,
                        uint64_t time_ns);
void java_accounts_deinit(struct java_accounts *accounts);

/* For each tick, as a thread may have ended by the time its allocations are read. */
void java_accounts_learn_threads(struct java_accounts *accounts);
MUST_CHECK struct error *java_accounts_add_allocations(struct java_accounts *accounts,
                                                       struct bytes file);
/* What was live at the start, and what is now. */
void java_accounts_add_census(struct java_accounts *accounts, const struct class_histogram *first,
                              const struct class_histogram *last, uint64_t time_ns);
void java_accounts_begin_segment(struct java_accounts *accounts, uint64_t time_ns);
