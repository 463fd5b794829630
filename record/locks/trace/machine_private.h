/* What the files of the state machine share. */
#pragma once

#include "record/locks/trace/tables.h"

/* A thread that loses the race for a lock is back in the kernel within this time. */
#define RETRY_GAP_NS (5 * NS_PER_US)

struct wait_machine {
    struct machine_sink sink;
    struct machine_tables tables;
    uint64_t begun_ns;
    bool has_forgotten; /* a thread since then, which may yet turn up again */
};

/*
 * A futex wait that does not sleep has no stack. It takes its lock from the last thread that was
 * seen at that word, and its call site from the last time that this thread was.
 */
struct wait_site wait_site_of(const struct wait_machine *machine, struct traced_thread *thread);
struct wait_site site_of_preemption(struct wait_site site);
struct ledger_wait wait_at(struct task task, const struct wait_site *site);
void wait_end(struct wait_machine *machine, struct traced_thread *thread, bool open);
void wait_end_if_returned(struct wait_machine *machine, struct traced_thread *thread);

/* For events that only a running thread causes. If its return was missed, so was its wait's end. */
struct traced_thread *thread_running(struct wait_machine *machine, struct task task,
                                     uint64_t time_ns);
void thread_change_state(struct wait_machine *machine, struct traced_thread *thread, uint32_t state,
                         uint64_t time_ns);
/* A wait that the thread died in is open. */
void thread_give_up_all(struct wait_machine *machine, struct traced_thread *thread);
