/* What no event brings about: looks from outside, ticks, and the ends of recordings. */
#include "record/locks/trace/machine_private.h"

#include "record/locks/trace/carry.h"
#include "record/locks/trace/spans.h"

void machine_observe(struct wait_machine *machine, uint32_t tid, uint64_t seen_ns,
                     struct wait_site site)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    if (!thread || thread->state != THREAD_ASLEEP)
        return;
    thread->wait.site = site;
    thread->wait.has_site = true;
    thread->wait.site_seen_ns = seen_ns;
}

void machine_doubt(struct wait_machine *machine, uint32_t tid)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    if (thread)
        thread->wait.doubted = true;
}

void machine_list_sleepers(const struct wait_machine *machine, uint64_t from_ns, uint64_t to_ns,
                           sleeper_vector *sleepers)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        const struct traced_thread *thread = *each;
        if (thread->state == THREAD_ASLEEP && thread->since_ns >= from_ns &&
            thread->since_ns < to_ns)
            vector_push(sleepers, (struct sleeper){thread->task, thread->wait.site.stack &&
                                                                     !thread->wait.presumed});
    }
}

uint32_t machine_traced_stack(const struct wait_machine *machine, uint32_t tid)
{
    const struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    const bool traced = thread && thread->state == THREAD_ASLEEP &&
                        thread->wait.phase == PHASE_IN_CALL && !thread->wait.site_seen_ns;
    return traced ? thread->wait.site.stack : 0;
}

void machine_list_queuers(const struct wait_machine *machine, sleeper_vector *threads)
{
    VECTOR_EACH (each, &machine->tables.threads)
        if ((*each)->has_run && !(*each)->exited)
            vector_push(threads, (struct sleeper){(*each)->task});
}

void machine_tell_queuing(struct wait_machine *machine, uint32_t tid, uint64_t read_ns,
                          uint64_t total_ns)
{
    struct traced_thread *thread = tables_find_thread(&machine->tables, tid);
    if (!thread)
        return;
    thread->has_run = false;
    thread->queuing.read_ns = MAX(read_ns, 1);
    thread->queuing.total_ns = total_ns;
}

void machine_tick(struct wait_machine *machine, uint64_t time_ns)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        struct traced_thread *thread = *each;
        if (!thread->wait.interrupted && elapsed_ns(thread->wait.end_ns, time_ns) > RETRY_GAP_NS)
            wait_end_if_returned(machine, thread);
        queuing_advance(&thread->queuing, &machine->sink, time_ns);
        queuing_expire(&thread->queuing, &machine->sink, time_ns);
        if (thread->state == THREAD_RUNNING)
            span_extend(thread, time_ns);
        span_give(&machine->sink, thread);
    }
}

static void forget(struct wait_machine *machine, struct traced_thread *thread)
{
    thread_give_up_all(machine, thread);
    tables_remove_thread(&machine->tables, thread);
    machine->has_forgotten = true;
}

void machine_retain(struct wait_machine *machine, const struct id_map *alive)
{
    for (size_t index = machine->tables.threads.count; index-- > 0;) {
        struct traced_thread *thread = machine->tables.threads.items[index];
        if (!id_map_get(alive, thread->task.tid))
            forget(machine, thread);
    }
}

void machine_depart(struct wait_machine *machine, struct task task, uint64_t time_ns)
{
    struct traced_thread *thread = thread_running(machine, task, time_ns);
    span_extend(thread, time_ns);
    forget(machine, thread);
}

void machine_close_all(struct wait_machine *machine, uint64_t time_ns)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        struct traced_thread *thread = *each;
        wait_end_if_returned(machine, thread);
        if (thread->wait.phase == PHASE_NONE) {
            span_extend(thread, time_ns);
        } else if (!thread->wait.doubted) {
            thread_change_state(machine, thread, THREAD_RUNNING, time_ns);
            thread->wait.end_ns = time_ns;
            thread->wait.site_seen_ns = 0;
            wait_end(machine, thread, true);
        }
        thread_give_up_all(machine, thread);
    }
    tables_deinit(&machine->tables);
}

static void split_wait(struct wait_machine *machine, struct traced_thread *thread, uint64_t time_ns)
{
    struct futex_word *word = thread->sleeps_on;
    thread_change_state(machine, thread, thread->state, time_ns);
    if (word)
        thread_join_sleepers(thread, word, time_ns);
    const struct pending_wait whole = thread->wait;
    thread->wait.end_ns = time_ns;
    thread->wait.site_seen_ns = 0;
    if (!whole.doubted)
        wait_end(machine, thread, true);
    thread->wait = whole;
    wait_restart(&thread->wait, time_ns);
}

void machine_end_segment(struct wait_machine *machine, uint64_t time_ns)
{
    VECTOR_EACH (each, &machine->tables.threads) {
        struct traced_thread *thread = *each;
        wait_end_if_returned(machine, thread);
        if (thread->wait.phase == PHASE_NONE)
            span_extend(thread, time_ns);
        else
            split_wait(machine, thread, time_ns);
        thread_give_up_all(machine, thread);
    }
}

void machine_begin_segment(struct wait_machine *machine, struct tracker *tracker)
{
    VECTOR_EACH (each, &machine->tables.threads)
        thread_carry_ids(*each, tracker);
}

void machine_show_sleeps(const struct wait_machine *machine, uint64_t time_ns,
                         struct wait_observer observer)
{
    VECTOR_EACH (each, &machine->tables.threads)
        thread_show_sleep(*each, time_ns, observer);
}
