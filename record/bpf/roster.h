/*
 * The kernel's list of who is recorded. With it one event on each CPU can sample the targets, and
 * nobody else, where events on their threads would be stopped and started at every switch. It
 * begins empty. Other objects ask it through roster.bpf.h.
 */
#pragma once

#include "record/bpf/loader.h"
#include "record/bpf/rules.h"

struct roster;

/* An error says why there can be none, and what would change that. */
MUST_CHECK struct error *roster_create(struct roster **roster);
void roster_destroy(struct roster *roster);

/* To lend its maps. */
const struct loaded *roster_object(const struct roster *roster);
/* A program for PERF_EVENT_IOC_SET_BPF, which drops the samples of all others. */
int roster_sample_filter(const struct roster *roster);
/* One that drops nothing. Both go on to python.bpf.c, if that is loaded. */
int roster_sample_watcher(const struct roster *roster);

/* Sums the targets' part of a CPU's counter, in a slot below COUNTER_LIMIT. */
MUST_CHECK struct error *roster_add_counter(struct roster *roster, uint32_t slot, uint32_t cpu,
                                            int fd);
/* Up to that CPU's last switch or sample. */
uint64_t roster_counted(const struct roster *roster, uint32_t slot, uint32_t cpu);

/* The process joins at the next roster_admit(), and with it all that it starts from then on. */
void roster_invite(struct roster *roster, uint32_t pid);
/* Looks at every task on the machine, unless nobody has been invited. */
MUST_CHECK struct error *roster_admit(struct roster *roster);
/* The same for a process that is about to exec, from that moment. */
MUST_CHECK struct error *roster_await_exec(struct roster *roster, uint32_t pid);

/* From now on a relay follows the families, whose threads need have no events. */
void roster_trust_relay(struct roster *roster);

/* These two replace the processes, and any cgroup before. */
MUST_CHECK struct error *roster_take_cgroup(struct roster *roster, int directory_fd);
void roster_take_everyone(struct roster *roster);
