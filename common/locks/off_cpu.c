#include "common/locks/off_cpu.h"

#include "common/locks/wait_pass.h"

struct off_cpu_gathering {
    struct off_cpu *off_cpu;
    struct id_map by_thread;
};

static void add_part(struct off_cpu_gathering *gathering, const struct seen_waits *waits,
                     enum wait_reason reason, uint64_t part_ns)
{
    struct off_cpu *off_cpu = gathering->off_cpu;
    off_cpu->wait_ns += part_ns;
    if (!part_ns || waits->selection != SELECTION_SHOWN)
        return;
    site_costs_add(&off_cpu->sites, (struct site_cost){reason, 0, waits->key.stack, waits->count,
                                                       part_ns, MIN(waits->longest_ns, part_ns)});
    const uint32_t number =
        id_map_intern(&gathering->by_thread, key_pair(waits->key.thread, reason),
                      (uint32_t)off_cpu->threads.count + 1);
    if (number > off_cpu->threads.count)
        vector_push(&off_cpu->threads, (struct off_cpu_sum){waits->key.thread, reason});
    off_cpu->threads.items[number - 1].count += waits->count;
    off_cpu->threads.items[number - 1].wait_ns += part_ns;
}

static void on_waits(void *context, const struct seen_waits *waits)
{
    if (waits->selection == SELECTION_OUT)
        return;
    const uint64_t off_ns = waits->times.wait_ns - waits->times.spin_ns;
    const uint64_t ready_ns =
        waits->key.reason == WAIT_RUNQUEUE ? off_ns : waits->times.runqueue_ns;
    add_part(context, waits, waits->key.reason, off_ns - ready_ns);
    add_part(context, waits, WAIT_RUNQUEUE, ready_ns);
}

static int compare_sums(const void *left, const void *right)
{
    const struct off_cpu_sum *a = left, *b = right;
    return COMPARE(b->wait_ns, a->wait_ns)
               ?: COMPARE(key_pair(a->thread, a->reason), key_pair(b->thread, b->reason));
}

static void sum_reasons(struct off_cpu *off_cpu)
{
    struct off_cpu_sum sums[WAIT_REASON_COUNT] = {0};
    VECTOR_EACH (thread, &off_cpu->threads) {
        sums[thread->reason].reason = thread->reason;
        sums[thread->reason].count += thread->count;
        sums[thread->reason].wait_ns += thread->wait_ns;
    }
    for (size_t reason = 0; reason < WAIT_REASON_COUNT; reason++)
        if (sums[reason].wait_ns)
            vector_push(&off_cpu->reasons, sums[reason]);
    vector_sort(&off_cpu->reasons, compare_sums);
}

struct error *off_cpu_init(struct off_cpu *off_cpu, const struct query *query)
{
    *off_cpu = (struct off_cpu){0};
    TRY(lock_catalog_init(&off_cpu->catalog, query));
    struct off_cpu_gathering gathering = {off_cpu};
    wait_pass(&off_cpu->catalog, &(struct wait_visitor){.waits = on_waits}, &gathering);
    id_map_deinit(&gathering.by_thread);
    site_costs_finish(&off_cpu->sites, &off_cpu->catalog.sites);
    vector_sort(&off_cpu->sites.sites, site_cost_compare);
    vector_sort(&off_cpu->threads, compare_sums);
    sum_reasons(off_cpu);
    return NULL;
}

void off_cpu_deinit(struct off_cpu *off_cpu)
{
    lock_catalog_deinit(&off_cpu->catalog);
    vector_deinit(&off_cpu->reasons);
    vector_deinit(&off_cpu->threads);
    site_costs_deinit(&off_cpu->sites);
}
