/* The state machine's holds and blame. Whoever signals a condition counts as its holder. */
#pragma once

#include "record/locks/trace/tables.h"

/* The thread enters a futex wake. */
void release_begin(const struct machine_sink *sink, const struct machine_tables *tables,
                   struct traced_thread *thread, uint64_t address, uint64_t time_ns);
/* Does nothing if it is in none. */
void release_end(const struct machine_sink *sink, struct traced_thread *thread);

/* The sleep that no release accounts for: on a lock of the kernel's, or of another process too. */
uint64_t release_unblamed_ns(const struct traced_thread *sleeper, const struct traced_thread *waker,
                             uint64_t time_ns);
/* Lays that on the waker, once all is known of it. */
void release_blame_waker(const struct machine_sink *sink, struct traced_thread *thread);
