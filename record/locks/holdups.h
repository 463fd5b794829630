/*
 * For --trigger wait: tells a wait that keeps a thread from its work from that of an idle thread,
 * which may be on a condition or a futex just the same. The evidence is the readers'
 * (common/locks), but gathered as it comes: the thread goes round a loop, in which it rests in one
 * place, and this wait is on another branch of that loop, under which most of its CPU time is
 * spent.
 */
#pragma once

#include "common/ledger/ledger.h"

struct holdups;

/* The tracker's builder must keep its history. */
struct holdups *holdups_create(struct tracker *tracker);
void holdups_destroy(struct holdups *holdups);
void holdups_begin_segment(struct holdups *holdups);

/* A CPU sample outside the kernel. */
void holdups_add_work(struct holdups *holdups, uint32_t stack);
/* So many waits of this kind have ended; none for one that is under way. */
void holdups_add_waits(struct holdups *holdups, const struct ledger_wait *wait, uint64_t count,
                       uint64_t longest_ns);
/* A wait that still goes on then counts only while it is no longer than this. */
void holdups_ignore_beyond(struct holdups *holdups, uint64_t length_ns);
/* The longest wait that held a thread up, of those added since the last call. */
uint64_t holdups_take_longest_ns(struct holdups *holdups);
