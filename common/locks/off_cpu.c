#include "common/locks/off_cpu.h"

#include "common/locks/wait_pass.h"

struct off_cpu_gathering {
    struct off_cpu *off_cpu;
    struct id_map by_thread;
    struct interner places, wakers;
};

static uint32_t find_place(struct off_cpu_gathering *gathering, const struct seen_waits *waits,
                           enum wait_reason reason, uint64_t part_ns)
{
    struct off_cpu *off_cpu = gathering->off_cpu;
    struct lock_catalog *catalog = &off_cpu->catalog;
    const bool queues = reason == WAIT_RUNQUEUE;
    const struct wait_manner manner = queues ? (struct wait_manner){.syscall = ""} : waits->manner;
    const enum role_evidence evidence = queues ? EVIDENCE_NO_CPU : waits->evidence;
    const char *syscall =
        *manner.syscall ? interner_string(&catalog->strings, manner.syscall) : NULL;
    const bool faults = manner.entry == ENTRY_PAGE_FAULT;
    const struct site site =
        site_at(catalog->profile, site_of_stack(&catalog->sites, waits->key.stack));
    const uint64_t key[] = {key_pair(reason, evidence_role(evidence)), (uintptr_t)syscall,
                            key_pair(faults, site.function), key_pair(site.file, site.line)};
    const uint32_t index = interner_add(&gathering->places, key, sizeof(key)) - 1;
    vector_resize(&off_cpu->places, gathering->places.keys.count);
    if (part_ns > off_cpu->places.items[index].most_ns)
        off_cpu->places.items[index] =
            (struct wait_place){reason, syscall, faults, evidence, manner.kernel_stack, part_ns};
    return index;
}

static void add_waker(struct off_cpu_gathering *gathering, struct waker_cost cost)
{
    struct off_cpu *off_cpu = gathering->off_cpu;
    struct lock_catalog *catalog = &off_cpu->catalog;
    const struct thread *thread = &catalog->profile->threads.items[cost.waker.thread];
    const struct site site =
        site_at(catalog->profile, site_of_stack(&catalog->sites, cost.waker.stack));
    cost.waker.name = interner_string(&catalog->strings, cost.waker.name);
    const uint64_t key[] = {key_pair(cost.place, cost.waker.kind), site.function,
                            (uintptr_t)cost.waker.name,
                            hash_bytes(thread->name, strlen(thread->name)),
                            hash_bytes(thread->process, strlen(thread->process))};
    const uint32_t number = interner_add(&gathering->wakers, key, sizeof(key));
    if (number > off_cpu->wakers.count)
        vector_push(&off_cpu->wakers, cost);
    else
        off_cpu->wakers.items[number - 1].wait_ns += cost.wait_ns;
}

static void add_wakers(struct off_cpu_gathering *gathering, const struct seen_waits *waits,
                       uint32_t place, uint64_t part_ns)
{
    const double share = (double)part_ns / (double)waits->times.wait_ns;
    VECTOR_EACH (each, &waits->wakers)
        if (each->waker.kind != WAKER_UNKNOWN && each->waker.kind != WAKER_NONE)
            add_waker(gathering,
                      (struct waker_cost){place, each->waker, share_of(each->wait_ns, share)});
}

static void add_part(struct off_cpu_gathering *gathering, const struct seen_waits *waits,
                     enum wait_reason reason, uint64_t part_ns)
{
    struct off_cpu *off_cpu = gathering->off_cpu;
    off_cpu->wait_ns += part_ns;
    if (!part_ns || waits->selection != SELECTION_SHOWN)
        return;
    const uint32_t place = find_place(gathering, waits, reason, part_ns);
    if (reason != WAIT_RUNQUEUE) {
        off_cpu->role_ns[waits->role] += part_ns;
        add_wakers(gathering, waits, place, part_ns);
    }
    site_costs_add(&off_cpu->sites, (struct site_cost){place, 0, waits->key.stack, waits->count,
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

static int compare_wakers(const void *left, const void *right)
{
    const struct waker_cost *a = left, *b = right;
    return COMPARE(a->place, b->place) ?: COMPARE(b->wait_ns, a->wait_ns) ?:
           COMPARE(key_pair(a->waker.thread, a->waker.stack), key_pair(b->waker.thread, b->waker.stack));
}

static void attach_wakers(struct off_cpu *off_cpu)
{
    vector_sort(&off_cpu->wakers, compare_wakers);
    VECTOR_EACH (cost, &off_cpu->wakers)
        if (!off_cpu->places.items[cost->place].wakers.count++)
            off_cpu->places.items[cost->place].wakers.items = cost;
}

struct error *off_cpu_init(struct off_cpu *off_cpu, const struct query *query)
{
    *off_cpu = (struct off_cpu){0};
    TRY(lock_catalog_init(&off_cpu->catalog, query));
    struct off_cpu_gathering gathering = {off_cpu};
    wait_pass(&off_cpu->catalog, &(struct wait_visitor){.waits = on_waits}, &gathering);
    id_map_deinit(&gathering.by_thread);
    interner_deinit(&gathering.places);
    interner_deinit(&gathering.wakers);
    attach_wakers(off_cpu);
    site_costs_finish(&off_cpu->sites, &off_cpu->catalog.sites);
    vector_sort(&off_cpu->sites.sites, site_cost_compare);
    vector_sort(&off_cpu->threads, compare_sums);
    sum_reasons(off_cpu);
    return NULL;
}

void off_cpu_deinit(struct off_cpu *off_cpu)
{
    lock_catalog_deinit(&off_cpu->catalog);
    vector_deinit(&off_cpu->places);
    vector_deinit(&off_cpu->wakers);
    vector_deinit(&off_cpu->reasons);
    vector_deinit(&off_cpu->threads);
    site_costs_deinit(&off_cpu->sites);
}
