/*
 * Follows the roster's families with no event on their threads. Even one that counts nothing is
 * switched with its thread, and that is most of what a recording costs a busy server.
 *
 * Its programs write the records of the families' forks, exits, names and mappings to an
 * output event, in the kernel's place. They also sum CPU time and page faults from its accounts.
 */
#pragma once

#include "record/bpf/relay_protocol.h"
#include "record/bpf/roster.h"

struct relay;

/*
 * Where the kernel refuses a probe for the mappings, the relay must watch every system call on the
 * machine. An error says why there can be none. The roster must outlive it.
 */
MUST_CHECK struct error *relay_create(const struct roster *roster, bool may_watch_calls,
                                      struct relay **relay);
void relay_destroy(struct relay *relay);
bool relay_watches_calls(const struct relay *relay);
/* Stops watching calls while there is no new code, and starts again. Call it at every wake-up. */
void relay_adapt(struct relay *relay, uint64_t clock_ns);

/* The output gets each record as the raw data of a sample. */
MUST_CHECK struct error *relay_add_output(struct relay *relay, uint32_t cpu, int fd);
/* At first it writes none. */
void relay_set_telling(struct relay *relay, bool is_telling);
/* How many records may be missing, beside those that found the ring full. */
uint64_t relay_misses(const struct relay *relay);

/*
 * Brings the sums up to date, and opens the accounts of new members. Gives one member that lives,
 * or 0. It looks at every task on the machine.
 */
MUST_CHECK struct error *relay_make_round(struct relay *relay, uint32_t *living_tid);
/* Whether what is used since the last round is added to the sums. At first it is not. */
void relay_set_counting(struct relay *relay, bool is_counting);
uint64_t relay_sum(const struct relay *relay, enum relay_count count);
