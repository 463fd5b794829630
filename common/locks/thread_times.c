#include "common/locks/thread_times.h"

static void on_waits(void *context, const struct seen_waits *waits)
{
    if (waits->selection != SELECTION_SHOWN)
        return;
    struct thread_time *time = (struct thread_time *)context + waits->key.thread;
    const uint64_t asleep_ns = waits_asleep_ns(waits);
    time->asleep_ns[waits->role] += asleep_ns;
    time->runqueue_ns += waits->times.wait_ns - waits->times.spin_ns - asleep_ns;
}

static void on_span(void *context, const struct thread_span *span)
{
    struct thread_time *time = (struct thread_time *)context + span->thread;
    time->is_whole = true;
    time->life_ns += span->to_ns - span->from_ns;
    time->running_ns += MIN(span->running_ns, span->to_ns - span->from_ns);
    time->switches += span->switches;
    time->preemptions += span->preemptions;
    time->migrations += span->migrations;
}

uint64_t thread_time_off_cpu_ns(const struct thread_time *time)
{
    uint64_t off_ns = time->runqueue_ns;
    for (size_t role = 0; role < WAIT_ROLE_COUNT; role++)
        off_ns += time->asleep_ns[role];
    return off_ns;
}

/* What rounding leaves goes to the time on the CPU. */
static void shrink_waits(struct thread_time *time, uint64_t room_ns)
{
    const uint64_t off_ns = thread_time_off_cpu_ns(time);
    time->runqueue_ns = (uint64_t)((__uint128_t)time->runqueue_ns * room_ns / off_ns);
    for (size_t role = 0; role < WAIT_ROLE_COUNT; role++)
        time->asleep_ns[role] = (uint64_t)((__uint128_t)time->asleep_ns[role] * room_ns / off_ns);
    time->running_ns += room_ns - thread_time_off_cpu_ns(time);
}

/*
 * A span's time on the CPU is exact, unless --time cuts it: then its long waits, which are cut
 * where they lie, say more. What neither accounts for is unknown.
 */
static void fit_to_life(struct thread_time *time, const struct lock_catalog *catalog)
{
    if (filters_time(catalog->query)) {
        const uint64_t rest_ns = time->life_ns - MIN(thread_time_off_cpu_ns(time), time->life_ns);
        time->running_ns =
            catalog->measures & MEASURES_OFF_CPU ? rest_ns : MIN(time->running_ns, rest_ns);
    }
    const uint64_t room_ns = time->life_ns - time->running_ns;
    if (thread_time_off_cpu_ns(time) > room_ns)
        shrink_waits(time, room_ns);
    else
        time->asleep_ns[ROLE_UNKNOWN] += room_ns - thread_time_off_cpu_ns(time);
}

struct thread_time *thread_times_create(const struct lock_catalog *catalog)
{
    const size_t count = catalog->profile->threads.count;
    struct thread_time *times = NEW_ARRAY(struct thread_time, count);
    const bool takes_spans = !filters_stacks(catalog->query);
    wait_pass(catalog,
              &(struct wait_visitor){.waits = on_waits, .span = takes_spans ? on_span : NULL},
              times);
    for (size_t i = 0; i < count; i++)
        if (times[i].is_whole)
            fit_to_life(&times[i], catalog);
    return times;
}

void thread_time_add(struct thread_time *sum, const struct thread_time *time)
{
    sum->life_ns += time->life_ns;
    sum->running_ns += time->running_ns;
    sum->runqueue_ns += time->runqueue_ns;
    for (size_t role = 0; role < WAIT_ROLE_COUNT; role++)
        sum->asleep_ns[role] += time->asleep_ns[role];
    sum->switches += time->switches;
    sum->preemptions += time->preemptions;
    sum->migrations += time->migrations;
}
