/* Exact mode's shared memory, and reading the target's pages of it into the ledger. */
#pragma once

#include "record/locks/exact/exact.h"
#include "record/preload/shared.h"

struct segment {
    struct shared_header *header; /* the target can write all of it */
    int id;
    uint64_t cookie; /* as the library is told it */
    uint32_t slot_count;
};

/* It disappears when the last process that uses it ends, however they end. */
MUST_CHECK struct error *segment_init(struct segment *segment);
void segment_deinit(struct segment *segment);

/* Books what one thread counted. */
struct page_reader {
    struct session *session;
    struct ledger *ledger;
    uint32_t pid;
    uint32_t thread;
    uint64_t blocked_ns; /* grows by the waits that took the thread off the CPU */
    bool folded;         /* set if some lock's counts went to the rare locks */
};

void page_read(struct page_reader *reader, const struct shared_page *page);
void page_clear(struct shared_page *page);
/* The calls of a set of functions since the totals in `seen`, which it brings up to date. */
void calls_read(struct page_reader *reader, const struct shared_slot *slot, uint64_t functions,
                uint64_t *seen);
/* The thread's open wait and holds, as far as they lie between two times of the recording. */
void unfinished_read(struct page_reader *reader, const struct shared_slot *slot, uint64_t from_ns,
                     uint64_t to_ns);
/* Whether a wait that is open, or is long and in a page, had the thread blocked at that time. */
bool slot_was_blocked(struct session *session, const struct shared_slot *slot, uint64_t time_ns);
