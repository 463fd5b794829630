#include "common/locks/wait_graph.h"

#include "common/locks/wakers.h"

struct graph_gathering {
    struct wait_graph *graph;
    struct id_map node_numbers;  /* by kind, and job or name */
    struct interner edge_keys;   /* numbered as the edges are */
    struct interner site_keys;   /* by edge, end and function */
    u64_vector site_ns;          /* numbered as those are */
    struct id_map deadlocked_on; /* by thread: the holder */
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

static uint32_t waker_node(struct graph_gathering *gathering, const struct seen_waits *waits,
                           const struct waker *waker)
{
    struct interner *names = &gathering->graph->jobs.names;
    const uint32_t holder = id_map_get(&gathering->deadlocked_on, waits->key.thread);
    if (holder && waits->single && waits->single->open)
        return thread_node(gathering, holder);
    if (waker->kind == WAKER_THREAD && waker->thread)
        return thread_node(gathering, waker->thread);
    const enum waker_kind kind = waker->kind == WAKER_THREAD ? WAKER_UNKNOWN : waker->kind;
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

static void add_site(struct graph_gathering *gathering, uint32_t edge_number, bool is_waker,
                     uint32_t stack, uint64_t time_ns)
{
    const uint32_t function = named_function(&gathering->graph->catalog, stack);
    if (function < FUNCTION_FIRST_REAL)
        return;
    const uint32_t key[] = {edge_number, is_waker, function};
    const uint32_t number = interner_add(&gathering->site_keys, key, sizeof(key));
    vector_resize(&gathering->site_ns, gathering->site_keys.keys.count);
    const uint64_t sum_ns = gathering->site_ns.items[number - 1] += time_ns;
    struct wait_edge *edge = &gathering->graph->edges.items[edge_number - 1];
    struct leading_function *leading = is_waker ? &edge->woken_from : &edge->waits_in;
    if (sum_ns > leading->time_ns)
        *leading = (struct leading_function){function, sum_ns};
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
        const uint32_t key[] = {waiter, waker_node(gathering, waits, &share->waker), waits->role};
        const uint32_t number = interner_add(&gathering->edge_keys, key, sizeof(key));
        if (number > graph->edges.count)
            vector_push(&graph->edges, (struct wait_edge){waiter, key[1], waits->role});
        graph->edges.items[number - 1].count += share->count;
        graph->edges.items[number - 1].wait_ns += part_ns;
        graph->wait_ns += waits->role == ROLE_IDLE ? 0 : part_ns;
        add_site(gathering, number, false, waits->key.stack, part_ns);
        add_site(gathering, number, true, share->waker.stack, part_ns);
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
    wait_pass(&graph->catalog, &(struct wait_visitor){.deadlock = on_deadlock}, &gathering);
    wait_pass(&graph->catalog, &(struct wait_visitor){.waits = on_waits}, &gathering);
    id_map_deinit(&gathering.node_numbers);
    interner_deinit(&gathering.edge_keys);
    interner_deinit(&gathering.site_keys);
    vector_deinit(&gathering.site_ns);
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
