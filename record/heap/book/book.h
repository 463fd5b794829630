/*
 * Writes the heap's records, for any source. A source keeps an account for each process, and tells
 * it the running totals of its sites; the account writes what has changed, defines each site when
 * it is first needed, and brings what is live forward into a new segment.
 */
#pragma once

#include "common/format/heap_records.h"
#include "record/session/session.h"

/* All accounts of a recording share one, which numbers them and their sites. Set the session. */
struct heap_book {
    struct session *session;
    uint32_t account_count;
    uint32_t site_count; /* in this segment */
};

struct heap_totals {
    uint64_t alloc_count, alloc_bytes;
    uint64_t free_count, free_bytes;
    uint64_t temporary_count;
};

struct booked_site {
    struct heap_site_entry entry;
    /* Its stack and thread are of this segment. If not, set them again before it is updated. */
    bool is_placed;
    uint32_t id; /* 0 until it is in this segment's file */
    struct heap_totals written;
};

struct heap_account {
    struct heap_book *book;
    enum heap_source source;
    uint32_t id;
    VECTOR(struct booked_site) sites; /* the source adds to it, and keeps indexes */

    /* Private. */
    uint64_t committed_ns;
    uint32_t last_id;
    VECTOR(struct heap_site_entry) new_sites;
    VECTOR(struct heap_change) changes;
    VECTOR(struct heap_leak) leaks;
};

/* Once for each source. */
void heap_book_describe(struct heap_book *book, struct heap_capture_record capture);
/* Before its accounts are carried. */
void heap_book_begin_segment(struct heap_book *book);

void heap_account_init(struct heap_account *account, struct heap_book *book,
                       enum heap_source source, uint64_t time_ns);
void heap_account_deinit(struct heap_account *account);

/* Whether heap_account_update() would have anything to write. */
bool booked_site_differs(const struct booked_site *site, const struct heap_totals *totals);
/* One account's updates, up to its commit, must not be mixed with another's. */
void heap_account_update(struct heap_account *account, size_t index,
                         const struct heap_totals *totals, int64_t above_bytes);
/* Takes the time from to_ns, and the flags and sizes. Writes nothing if there is nothing to say. */
void heap_account_commit(struct heap_account *account, struct heap_changes_record reading);

/* After the last commit. `leak.site` is an index. */
void heap_account_add_leak(struct heap_account *account, struct heap_leak leak);
void heap_account_commit_scan(struct heap_account *account, uint32_t other_threads);

/* In a collector's `begin_segment`. Sites with nothing live are left unplaced. */
void heap_account_carry(struct heap_account *account, uint64_t time_ns);
