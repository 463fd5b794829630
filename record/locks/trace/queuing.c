#include "record/locks/trace/queuing.h"

#define HELD_LIMIT 16384
#define PATIENCE_NS (500 * NS_PER_MS)

void queuing_pass(struct queuing *queuing, const struct machine_sink *sink,
                  const struct ledger_wait *wait, uint64_t unseen_ns)
{
    if (!unseen_ns || !queuing->has_base || queuing->held.count >= HELD_LIMIT)
        sink->wait(sink->context, wait);
    else
        vector_push(&queuing->held, (struct held_wait){*wait, *wait->wakes, unseen_ns});
}

void queuing_release(struct queuing *queuing, const struct machine_sink *sink)
{
    VECTOR_EACH (held, &queuing->held) {
        held->wait.wakes = &held->wake;
        sink->wait(sink->context, &held->wait);
    }
    vector_deinit(&queuing->held);
}

void queuing_expire(struct queuing *queuing, const struct machine_sink *sink, uint64_t time_ns)
{
    const struct ledger_wait *oldest = queuing->held.count ? &queuing->held.items[0].wait : NULL;
    if (oldest && oldest->start_ns + oldest->times.wait_ns + PATIENCE_NS < time_ns) {
        queuing_release(queuing, sink);
        queuing->has_base = false;
    }
}

static int compare_unseen(const void *a, const void *b)
{
    return COMPARE(((const struct held_wait *)a)->unseen_ns,
                   ((const struct held_wait *)b)->unseen_ns);
}

/* Evenly, as far as each has room: a long sleep is no reason for a long queue. */
static void share_out(struct queuing *queuing, uint64_t left_ns)
{
    vector_sort(&queuing->held, compare_unseen);
    size_t remaining = queuing->held.count;
    VECTOR_EACH (held, &queuing->held) {
        const uint64_t even_ns = left_ns / remaining--;
        const uint64_t share_ns = MIN(even_ns, held->unseen_ns);
        held->wait.times.runqueue_ns += share_ns;
        left_ns -= share_ns;
    }
}

void queuing_advance(struct queuing *queuing, const struct machine_sink *sink, uint64_t time_ns)
{
    if (!queuing->read_ns || queuing->read_ns > time_ns)
        return;
    if (queuing->total_ns > queuing->explained_ns)
        share_out(queuing, queuing->total_ns - queuing->explained_ns);
    queuing_release(queuing, sink);
    *queuing = (struct queuing){.has_base = true, .explained_ns = queuing->total_ns};
}
