#include "common/locks/wait_graph.h"

#include "common/locks/wakers.h"

/* What a wait_leader leads. */
enum contest {
    EDGE_WAITS_IN,
    EDGE_WOKEN_FROM,
    PLACE_WOKEN_BY,
};

struct graph_gathering {
    struct wait_graph *graph;
    struct id_map node_numbers;              /* by kind, and job or name */
    struct interner edge_keys;               /* numbered as the edges are */
    struct interner sum_keys;                /* by contest, its subject and a contestant */
    u64_vector sums_ns;                      /* numbered as those are */
    struct id_map place_numbers;             /* by waiting job and function */
    VECTOR(struct wait_leader) usual_wakers; /* numbered as those are: a node plus 1 */
    struct id_map deadlocked_on;             /* by thread: the holder */
};

/* Gives the node's index, and adds it if it is new. */
static uint32_t node_of(struct graph_gathering *gathering, enum waker_kind kind, uint32_t id,
                        struct thread_job job)
{
    struct wait_graph *graph = gathering->graph;
    const uint32_t number = id_map_intern(&gathering->node_numbers, key_pair(kind, id),
                                          (uint32_t)graph->nodes.count + 1);
    if (number > graph->nodes.count)
        vector_push(&graph->nodes, (struct wait_node){kind, job});
    return number - 1;
}

static uint32_t thread_node(struct graph_gathering *gathering, uint32_t thread)
{
    const struct thread_jobs *jobs = &gathering->graph->jobs;
    const uint32_t job = jobs->job_of_thread.items[thread];
    return node_of(gathering, WAKER_THREAD, job, jobs->jobs.items[job]);
}

static bool is_known(const struct waker *waker)
{
    return waker->kind == WAKER_THREAD ? waker->thread != 0 : waker->kind != WAKER_UNKNOWN;
}

static uint32_t waker_node(struct graph_gathering *gathering, const struct waker *waker)
{
    struct interner *names = &gathering->graph->jobs.names;
    const enum waker_kind kind = is_known(waker) ? waker->kind : WAKER_UNKNOWN;
    if (kind == WAKER_THREAD)
        return thread_node(gathering, waker->thread);
    const char *name = kind == WAKER_PROCESS && *waker->name ? waker->name : waker_kind_name(kind);
    const uint32_t id = interner_add(names, name, strlen(name));
    return node_of(gathering, kind, id, (struct thread_job){.name = interner_key(names, id)});
}

/* The call site's function, or in stripped code its nearest caller that has a name. */
static uint32_t named_function(struct lock_catalog *catalog, uint32_t stack)
{
    const struct profile *profile = catalog->profile;
    const uint32_t site = site_of_stack(&catalog->sites, stack);
    const uint32_t function = site_at(profile, site).function;
    if (function < FUNCTION_FIRST_REAL)
        return 0;
    if (!(profile->functions.items[function].flags & FUNCTION_UNNAMED))
        return function;
    bool past_site = false;
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const uint32_t location = stack_frame(profile, stack)->first_location;
        const uint32_t caller = site_at(profile, location).function;
        past_site |= caller == function;
        if (past_site && !(profile->functions.items[caller].flags & FUNCTION_UNNAMED) &&
            site_is_own(&catalog->sites, location))
            return caller;
    }
    return function;
}

static void compete(struct graph_gathering *gathering, enum contest contest, uint32_t subject,
                    struct wait_leader added, struct wait_leader *leader)
{
    const uint32_t key[] = {contest, subject, added.id};
    const uint32_t number = interner_add(&gathering->sum_keys, key, sizeof(key));
    vector_resize(&gathering->sums_ns, gathering->sum_keys.keys.count);
    added.time_ns = gathering->sums_ns.items[number - 1] += added.time_ns;
    if (added.id && added.time_ns > leader->time_ns)
        *leader = added;
}

static uint32_t place_of(struct graph_gathering *gathering, const struct seen_waits *waits)
{
    struct lock_catalog *catalog = &gathering->graph->catalog;
    const struct site site =
        site_at(catalog->profile, site_of_stack(&catalog->sites, waits->key.stack));
    const uint32_t number = id_map_intern(
        &gathering->place_numbers,
        key_pair(gathering->graph->jobs.job_of_thread.items[waits->key.thread], site.function),
        (uint32_t)gathering->usual_wakers.count + 1);
    vector_resize(&gathering->usual_wakers, gathering->place_numbers.count);
    return number - 1;
}

static void note_wakers(void *context, const struct seen_waits *waits)
{
    struct graph_gathering *gathering = context;
    if (waits->selection != SELECTION_SHOWN || !waits->key.stack || !waits_asleep_ns(waits))
        return;
    const uint32_t place = place_of(gathering, waits);
    VECTOR_EACH (share, &waits->wakers)
        if (is_known(&share->waker) && share->waker.kind != WAKER_NONE)
            compete(gathering, PLACE_WOKEN_BY, place,
                    (struct wait_leader){waker_node(gathering, &share->waker) + 1, share->wait_ns},
                    &gathering->usual_wakers.items[place]);
}

/* Many waits of a long queue are open at the end. Left unknown, they would hide its cause. */
static uint32_t awaited_node(struct graph_gathering *gathering, const struct seen_waits *waits,
                             const struct waker *waker)
{
    const uint32_t holder = id_map_get(&gathering->deadlocked_on, waits->key.thread);
    if (holder && waits->single && waits->single->open)
        return thread_node(gathering, holder);
    if (is_known(waker))
        return waker_node(gathering, waker);
    const uint32_t place = place_of(gathering, waits);
    const uint32_t usual = gathering->usual_wakers.items[place].id;
    return usual ? usual - 1 : waker_node(gathering, waker);
}

static void on_waits(void *context, const struct seen_waits *waits)
{
    struct graph_gathering *gathering = context;
    struct wait_graph *graph = gathering->graph;
    const uint64_t asleep_ns = waits_asleep_ns(waits);
    if (waits->selection != SELECTION_SHOWN || !asleep_ns)
        return;
    VECTOR_EACH (share, &waits->wakers) {
        const uint64_t part_ns =
            share_of(asleep_ns, (double)share->wait_ns / (double)waits->times.wait_ns);
        if (!part_ns || share->waker.kind == WAKER_NONE)
            continue;
        const uint32_t waiter = thread_node(gathering, waits->key.thread);
        const uint32_t key[] = {waiter, awaited_node(gathering, waits, &share->waker), waits->role};
        const uint32_t number = interner_add(&gathering->edge_keys, key, sizeof(key));
        if (number > graph->edges.count)
            vector_push(&graph->edges, (struct wait_edge){waiter, key[1], waits->role});
        struct wait_edge *edge = &graph->edges.items[number - 1];
        edge->count += share->count;
        edge->wait_ns += part_ns;
        graph->wait_ns += waits->role == ROLE_IDLE ? 0 : part_ns;
        compete(gathering, EDGE_WAITS_IN, number,
                (struct wait_leader){named_function(&graph->catalog, waits->key.stack), part_ns},
                &edge->waits_in);
        compete(gathering, EDGE_WOKEN_FROM, number,
                (struct wait_leader){named_function(&graph->catalog, share->waker.stack), part_ns},
                &edge->woken_from);
    }
}

/* Nothing ends these waits, but whom they are for is known. */
static void on_deadlock(void *context, const struct deadlock_record *deadlock)
{
    struct graph_gathering *gathering = context;
    for (size_t i = 0; i < deadlock->threads.count; i++) {
        const uint32_t holder = deadlock->threads.items[(i + 1) % deadlock->threads.count].thread;
        if (holder)
            id_map_set(&gathering->deadlocked_on, deadlock->threads.items[i].thread, holder);
    }
}

static void add_threads(struct graph_gathering *gathering)
{
    struct wait_graph *graph = gathering->graph;
    AUTO_FREE struct thread_time *times = thread_times_create(&graph->catalog);
    for (uint32_t thread = 0; thread < graph->catalog.profile->threads.count; thread++) {
        struct thread_time *time = &times[thread];
        if (!time->is_whole)
            time->running_ns = graph->jobs.sampled_ns.items[thread];
        if (!time->running_ns && !thread_time_off_cpu_ns(time))
            continue;
        const uint32_t index = thread_node(gathering, thread);
        struct wait_node *node = &graph->nodes.items[index];
        node->time.is_whole = time->is_whole && (!node->is_selected || node->time.is_whole);
        node->is_selected = true;
        thread_time_add(&node->time, time);
    }
}

static int compare_edges(const void *left, const void *right)
{
    const struct wait_edge *a = left, *b = right;
    return COMPARE(key_pair(a->waiter, a->waker), key_pair(b->waiter, b->waker))
               ?: COMPARE(a->role, b->role);
}

static void gather(struct wait_graph *graph)
{
    struct graph_gathering gathering = {graph};
    add_threads(&gathering);
    wait_pass(&graph->catalog,
              &(struct wait_visitor){.waits = note_wakers, .deadlock = on_deadlock}, &gathering);
    wait_pass(&graph->catalog, &(struct wait_visitor){.waits = on_waits}, &gathering);
    id_map_deinit(&gathering.node_numbers);
    interner_deinit(&gathering.edge_keys);
    interner_deinit(&gathering.sum_keys);
    vector_deinit(&gathering.sums_ns);
    id_map_deinit(&gathering.place_numbers);
    vector_deinit(&gathering.usual_wakers);
    id_map_deinit(&gathering.deadlocked_on);

    vector_sort(&graph->edges, compare_edges);
    for (size_t i = 0; i < graph->edges.count; i++) {
        struct wait_node *waiter = &graph->nodes.items[graph->edges.items[i].waiter];
        if (!waiter->edge_count++)
            waiter->first_edge = i;
    }
}

struct error *wait_graph_init(struct wait_graph *graph, const struct query *query)
{
    *graph = (struct wait_graph){0};
    TRY(lock_catalog_init(&graph->catalog, query));
    thread_jobs_init(&graph->jobs, &graph->catalog);
    gather(graph);
    if (!graph->edges.count && filter_narrows(query))
        return filter_explain_empty(query, "waits");
    if (!graph->edges.count)
        return error_no_data("no thread slept, so none waited for another. 'kreport threads' shows "
                             "their time on a CPU and in its queue");
    wait_graph_find_bottleneck(graph);
    return NULL;
}

void wait_graph_deinit(struct wait_graph *graph)
{
    lock_catalog_deinit(&graph->catalog);
    thread_jobs_deinit(&graph->jobs);
    vector_deinit(&graph->nodes);
    vector_deinit(&graph->edges);
}
