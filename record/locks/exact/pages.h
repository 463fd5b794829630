/* Reading what a thread has counted in exact mode into the ledger. */
#pragma once

#include "common/ledger/ledger.h"
#include "record/locks/exact/signallers.h"

/* Books what one thread counted. */
struct page_reader {
    struct session *session;
    struct ledger *ledger;
    const struct injected_thread *owner;
    struct signallers *signallers;
    uint64_t blocked_ns; /* grows by the waits that took the thread off the CPU */
    bool folded;         /* set if some lock's counts went to the rare locks */
};

void page_read(struct page_reader *reader, const struct shared_page *page);
void page_clear(struct shared_page *page);
/* The calls of a set of functions since the totals in `seen`, which it brings up to date. */
void calls_read(struct page_reader *reader, uint64_t functions, uint64_t *seen);
/* The thread's open wait and holds, as far as they lie between two times of the recording. */
void unfinished_read(struct page_reader *reader, uint64_t from_ns, uint64_t to_ns);
/* Whether a wait that is open, or is long and in a page, had the thread blocked at that time. */
bool slot_was_blocked(struct session *session, const struct shared_slot *slot, uint64_t time_ns);
