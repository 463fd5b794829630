/*
 * Turns scheduler and futex events, given in the order of their times, into waits, holds and blame.
 * It is pure: it reads no clock, file or process. With context switches alone it still accounts for
 * all time off the CPU. Events may be missing; a wait that they contradict is dropped, not guessed.
 */
#pragma once

#include "common/base/id_map.h"
#include "common/ledger/ledger.h"
#include "record/locks/trace/futex_call.h"

struct wait_machine;

struct task {
    uint32_t pid, tid;
    uint32_t thread; /* its id in the recording */
};

/* What a thread's stack says about why it stopped. */
struct wait_site {
    enum wait_reason reason;
    struct lock_ref lock;
    uint32_t function; /* as in struct ledger_wait */
    uint32_t stack;
    struct wait_manner manner; /* a timeout is set or not: the machine finds if it expired */
    uint64_t timeout_ns;       /* 0 if its length is unknown */
    bool only_timeout;         /* nothing else but a signal ends the wait */
    bool awaits_disk;
};

/* Of waits that come summed. A zeroed one has none. */
struct wait_lengths {
    uint64_t count, total_ns, longest_ns;
    uint64_t buckets[WAIT_BUCKET_COUNT];
};

static inline void lengths_add(struct wait_lengths *lengths, uint64_t length_ns)
{
    lengths->count++;
    lengths->total_ns += length_ns;
    lengths->longest_ns = MAX(lengths->longest_ns, length_ns);
    lengths->buckets[wait_bucket(length_ns)]++;
}

/* These mean what the ledger's functions of the same names do. */
struct machine_sink {
    void *context;
    void (*wait)(void *context, const struct ledger_wait *wait);
    void (*blame)(void *context, const struct ledger_blame *blame);
    void (*hold)(void *context, struct lock_ref lock, uint32_t thread, uint64_t hold_ns);
    void (*span)(void *context, const struct thread_span *span);
    void (*waits)(void *context, const struct ledger_wait *sum, const struct wait_lengths *lengths);
};

struct wait_machine *machine_create(struct machine_sink sink);
void machine_destroy(struct wait_machine *machine);

void machine_futex_enter(struct wait_machine *machine, struct task task, uint64_t time_ns,
                         struct futex_call call);
void machine_futex_exit(struct wait_machine *machine, struct task task, uint64_t time_ns,
                        int64_t result);

/* Waits that never slept, each followed by a wake of the same word that found nobody. */
struct lost_races {
    struct futex_call call;
    const struct wait_site *site; /* or NULL */
    struct wait_lengths lengths;
    uint64_t held_ns; /* from each wait to its wake, in all */
};
/* The same as their calls one by one, from `time_ns` on. */
void machine_add_races(struct wait_machine *machine, struct task task, uint64_t time_ns,
                       const struct lost_races *races);

/* Short stays outside futex calls, which differ only in their times. */
struct stay_sum {
    struct wait_site site;
    struct waker waker;
    bool preempted, timed_out;
    uint64_t runqueue_ns;
    struct wait_lengths lengths;
};

struct stay_sums {
    const struct stay_sum *items;
    size_t count;
    uint64_t until_ns;            /* the end of the last stay */
    uint32_t first_cpu, last_cpu; /* that the thread returned to */
    uint32_t migrations;          /* between those */
};

/* The running thread will say nothing of its stays until it gives their sums. `batch` is not 0. */
void machine_await_sums(struct wait_machine *machine, struct task task, uint64_t time_ns,
                        uint32_t batch);
/* 0 if none is awaited. */
uint32_t machine_awaited_batch(const struct wait_machine *machine, uint32_t tid);
bool machine_awaits_sums_from_before(const struct wait_machine *machine, uint64_t time_ns);
/* The same as those stays one by one. It must come before any other event of the thread's own. */
void machine_add_sums(struct wait_machine *machine, struct task task, const struct stay_sums *sums);

void machine_switch_out(struct wait_machine *machine, struct task task, uint64_t time_ns,
                        bool preempted);
void machine_switch_in(struct wait_machine *machine, struct task task, uint64_t time_ns,
                       uint32_t cpu);
/*
 * `waker_tid` goes with a WAKER_THREAD, and the waker's name must outlive the machine. One waking
 * may be told several times: a later telling counts if it knows more.
 */
void machine_waking(struct wait_machine *machine, uint32_t tid, uint64_t time_ns,
                    struct waker waker, uint32_t waker_tid);
/* The waking that was just told came from the timeout of the thread's own call. */
void machine_time_out(struct wait_machine *machine, uint32_t tid);
/* A sign that the thread is on a CPU. */
void machine_running(struct wait_machine *machine, struct task task, uint64_t time_ns);
void machine_birth(struct wait_machine *machine, struct task task, uint32_t parent_pid,
                   uint64_t time_ns);
void machine_exit(struct wait_machine *machine, struct task task, uint64_t time_ns);
/* The thread lives on, but is no longer watched. */
void machine_depart(struct wait_machine *machine, struct task task, uint64_t time_ns);
/* Whichever of its threads did it goes on as the leader, under a new id. */
void machine_exec(struct wait_machine *machine, uint32_t pid, uint64_t time_ns);
/* Events begin, or begin again after machine_close_all(). */
void machine_begin(struct wait_machine *machine, uint64_t time_ns);
/* Events were lost. */
void machine_on_lost(struct wait_machine *machine);

/* The futex wait that the thread is inside; or NULL. */
const struct futex_call *machine_current_call(const struct wait_machine *machine, uint32_t tid);
/* The wait that /proc shows; or the priority-inheriting lock whose refusal parked it there. */
struct futex_call machine_meant_call(const struct wait_machine *machine, uint32_t tid,
                                     struct futex_call seen);
bool machine_knows(const struct wait_machine *machine, uint32_t tid);
/* The stack that an earlier waking gave of the futex wake that the thread is in; or 0. */
uint32_t machine_release_stack(const struct wait_machine *machine, uint32_t tid);
/* Describes the thread's futex wait if it is in one, and otherwise the switch that is about to
 * happen. */
void machine_set_site(struct wait_machine *machine, struct task task, uint64_t time_ns,
                      struct wait_site site);
/* Describes it again, with what was learned at its end, before the thread is switched in. */
void machine_amend_site(struct wait_machine *machine, uint32_t tid, struct wait_site site);

/* The thread was asleep before any event was captured. `futex` may be zeroed. */
void machine_presume_asleep(struct wait_machine *machine, struct task task, uint64_t since_ns,
                            struct wait_site site, struct futex_call futex);
/* A look from outside, ahead of the events. It counts only if the present sleep lasts till then. */
void machine_observe(struct wait_machine *machine, uint32_t tid, uint64_t seen_ns,
                     struct wait_site site);
/* It was seen to be running or gone. Unless an event still wakes it, it was not asleep. */
void machine_doubt(struct wait_machine *machine, uint32_t tid);

struct sleeper {
    struct task task;
    bool located; /* an event gave its stack */
};
typedef VECTOR(struct sleeper) sleeper_vector;
/* Appends the threads that fell asleep in [from_ns, to_ns), and still sleep. */
void machine_list_sleepers(const struct wait_machine *machine, uint64_t from_ns, uint64_t to_ns,
                           sleeper_vector *sleepers);
/* The stack that an event gave of the futex wait that the thread sleeps in; or 0. */
uint32_t machine_traced_stack(const struct wait_machine *machine, uint32_t tid);

/* Appends the threads that ran since their time on the run queue was last told. */
void machine_list_queuers(const struct wait_machine *machine, sleeper_vector *threads);
/* The kernel's total for the thread's life, read at a time that may be ahead of the events. */
void machine_tell_queuing(struct wait_machine *machine, uint32_t tid, uint64_t read_ns,
                          uint64_t total_ns);

/* Gives up the threads' spans so far, and the waits that were kept in case they went on. */
void machine_tick(struct wait_machine *machine, uint64_t time_ns);
/* Forgets the threads whose tids are not keys of `alive`. A wait that one died in is open. */
void machine_retain(struct wait_machine *machine, const struct id_map *alive);
/* Gives up every wait, open ones too, and forgets all threads. Events may start again later. */
void machine_close_all(struct wait_machine *machine, uint64_t time_ns);
/* Gives up every wait so far, those under way as open ones. They then go on as new ones. */
void machine_end_segment(struct wait_machine *machine, uint64_t time_ns);
void machine_begin_segment(struct wait_machine *machine, struct tracker *tracker);
/* The waits under way. */
void machine_show_sleeps(const struct wait_machine *machine, uint64_t time_ns,
                         struct wait_observer observer);
