#include "record/locks/trace/deadlock.h"

#include "record/live/process.h"
#include "record/locks/trace/procfs.h"

#define CHAIN_LIMIT 1024
/* In the first word of a pthread_rwlock_t: it is in a write phase, and a writer has it. */
#define RWLOCK_WRITE_HELD 3
#define RWLOCK_WRITER_WORD 6
#define MUTEX_OWNER_WORD 2
#define MUTEX_USERS_WORD 3

static uint32_t rwlock_writer(struct futex_call call, const uint32_t *word, struct lock_ref *lock)
{
    const uint64_t start = (call.address & ~UINT64_C(7)) - 8;
    const uint32_t *rwlock = word - (call.address - start) / sizeof(*word);
    *lock = (struct lock_ref){lock->pid, LOCK_RWLOCK, start};
    const bool plausible = (rwlock[0] & RWLOCK_WRITE_HELD) == RWLOCK_WRITE_HELD &&
                           (rwlock[2] & 1) && rwlock[4] == 0 && rwlock[5] == 0;
    return plausible ? rwlock[RWLOCK_WRITER_WORD] : 0;
}

uint32_t deadlock_owner(struct futex_call call, const struct owner_window *window,
                        struct lock_ref *lock)
{
    const uint32_t *word = window->words + OWNER_WINDOW_BEFORE / sizeof(*word);
    if (call.timed || call.address % sizeof(*word) != 0)
        return 0;
    *lock = (struct lock_ref){lock->pid, LOCK_MUTEX, call.address};
    if (futex_call_inherits_priority(call))
        return *word & FUTEX_TID_MASK;
    if (*word != call.value)
        return 0;
    if (futex_call_suits_mutex(call) && word[MUTEX_USERS_WORD] != 0)
        return *word == 2 ? word[MUTEX_OWNER_WORD] : *word & FUTEX_TID_MASK;
    if (call.value == 3)
        return rwlock_writer(call, word, lock);
    /* A thread is joined by waiting for the word that holds its tid to be cleared. */
    lock->kind = LOCK_FUTEX;
    return call.shared && call.value <= FUTEX_TID_MASK ? call.value : 0;
}

/* In a container, locks hold tids of its own numbering. 0 if the process has no such thread. */
static uint32_t outer_tid(uint32_t pid, uint32_t inner_tid)
{
    const uint64_t inner_pid = procfs_status_number((struct task){pid, pid}, "NSpid");
    if (inner_pid == pid || inner_pid == NOT_MEASURED)
        return inner_tid;
    AUTO_VECTOR u32_vector tids = {0};
    list_threads(pid, &tids);
    VECTOR_EACH (tid, &tids)
        if (procfs_status_number((struct task){pid, *tid}, "NSpid") == inner_tid)
            return *tid;
    return 0;
}

/* Sets what the link waits for, and returns the tid of the thread that has it; or 0. */
static uint32_t follow(const struct wait_machine *machine, struct deadlock_link *link)
{
    struct blocked_state state;
    struct owner_window window;
    if (procfs_look(link->task, &state) != LOOK_BLOCKED || !state.in_futex_wait)
        return 0;
    state.call = machine_meant_call(machine, link->task.tid, state.call);
    if (procfs_read_memory(link->task, state.call.address - OWNER_WINDOW_BEFORE, &window,
                           sizeof(window)) != sizeof(window))
        return 0;
    link->waits_for.pid = link->task.pid;
    const uint32_t owner = deadlock_owner(state.call, &window, &link->waits_for);
    return owner ? outer_tid(link->task.pid, owner) : 0;
}

bool deadlock_is_possible(const struct wait_machine *machine, struct task task)
{
    struct deadlock_link link = {task};
    return follow(machine, &link) != 0 && link.waits_for.kind != LOCK_FUTEX;
}

static uint64_t count_sleeps(const deadlock_cycle *cycle)
{
    uint64_t sleeps = 0;
    VECTOR_EACH (link, cycle)
        sleeps += procfs_status_number(link->task, "voluntary_ctxt_switches");
    return sleeps;
}

/* The links were read one after another. They all held at once if nobody woke in a second look. */
static bool confirm(const struct wait_machine *machine, deadlock_cycle *cycle)
{
    const uint64_t sleeps = count_sleeps(cycle);
    for (size_t pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < cycle->count; i++)
            if (follow(machine, &cycle->items[i]) != cycle->items[(i + 1) % cycle->count].task.tid)
                return false;
    return count_sleeps(cycle) == sleeps;
}

static void keep_cycle(const deadlock_cycle *chain, size_t first, deadlock_cycle *cycle)
{
    const struct deadlock_link *links = chain->items + first;
    const size_t count = chain->count - first;
    size_t lowest = 0;
    for (size_t i = 1; i < count; i++)
        if (links[i].task.tid < links[lowest].task.tid)
            lowest = i;
    for (size_t i = 0; i < count; i++)
        vector_push(cycle, links[(lowest + i) % count]);
}

void deadlock_find(const struct wait_machine *machine, struct task task, deadlock_cycle *cycle)
{
    AUTO_VECTOR deadlock_cycle chain = {0};
    cycle->count = 0;
    for (uint32_t tid = task.tid; tid && chain.count < CHAIN_LIMIT;) {
        for (size_t i = 0; i < chain.count; i++)
            if (chain.items[i].task.tid == tid) {
                keep_cycle(&chain, i, cycle);
                if (!confirm(machine, cycle))
                    cycle->count = 0;
                return;
            }
        vector_push(&chain, (struct deadlock_link){{task.pid, tid}});
        tid = follow(machine, vector_last(&chain));
    }
}
