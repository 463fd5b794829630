/*
 * Follows the roster's families with no event on their threads. Even one that counts nothing is
 * switched with its thread, and that is most of what a recording costs a busy server.
 *
 * A bell is an event on a CPU that asks for every fork, exit, name and mapping, and has no ring:
 * the kernel prepares those records, and writes none. The relay copies those of the families to an
 * output event. It also sums their CPU time and page faults from the scheduler's accounts.
 */
#pragma once

#include "record/bpf/relay_protocol.h"
#include "record/bpf/roster.h"

struct relay;

/* An error says why there can be none. The roster must outlive it. */
MUST_CHECK struct error *relay_create(const struct roster *roster, struct relay **relay);
void relay_destroy(struct relay *relay);

/* Makes a bell of an event that would follow tasks. */
void relay_mark_bell(const struct relay *relay, struct perf_event_attr *attr);
/* The output gets each record as the raw data of a sample. */
MUST_CHECK struct error *relay_add_output(struct relay *relay, uint32_t cpu, int fd);

/*
 * Brings the sums up to date, and opens the accounts of new members. Gives one member that lives,
 * or 0. It looks at every task on the machine.
 */
MUST_CHECK struct error *relay_make_round(struct relay *relay, uint32_t *living_tid);
/* Whether what is used since the last round is added to the sums. At first it is not. */
void relay_set_counting(struct relay *relay, bool is_counting);
uint64_t relay_sum(const struct relay *relay, enum relay_count count);
