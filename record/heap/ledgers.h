/* The ledgers of all the target's processes: finds them, reads them, and frees their chunks. */
#pragma once

#include "record/heap/book/book.h"
#include "record/runtime/injection.h"

struct ledgers;

/* From a collector's `start`, before the command runs. An interval of 0 counts every block. */
struct ledgers *ledgers_create(struct injection *injection, struct heap_book *book,
                               uint64_t interval_bytes);
/* NULL is allowed. */
void ledgers_destroy(struct ledgers *ledgers);

/* Reads them, unless that has lately taken too much time. */
void ledgers_tick(struct ledgers *ledgers, uint64_t time_ns);
/* Reads them now, and notes what they missed. */
void ledgers_flush(struct ledgers *ledgers, uint64_t time_ns);
void ledgers_begin_segment(struct ledgers *ledgers, uint64_t time_ns);
void ledgers_finish(struct ledgers *ledgers, uint64_t time_ns);

/* That of a process that is still running; or NULL. */
struct ledger_reader *ledgers_reader_of(const struct ledgers *ledgers, uint32_t pid);
/* Those of --heap, from `start` on; NULL if it counts no blocks. */
struct ledgers *heap_ledgers(struct session *session);
