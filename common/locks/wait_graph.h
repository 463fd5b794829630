/*
 * Who waits for whom, after wPerf (Zhou and others, OSDI 2018). A wait for a thread that itself
 * waits passes on to what that thread waits for. The knot where most waiting comes to rest is the
 * bottleneck. Spinning and queuing for a CPU count as work, and make no edges.
 */
#pragma once

#include "common/locks/thread_jobs.h"
#include "common/locks/thread_times.h"

struct wait_node {
    enum waker_kind kind;    /* WAKER_THREAD for a job */
    struct thread_job job;   /* of the others it holds just the name */
    bool is_selected;        /* the filters leave some of its threads, and so `time` */
    struct thread_time time; /* where it is not whole, running_ns comes from the samples */
    uint64_t cause_ns;       /* of the waiting that is not idle, what comes to rest here */
    bool is_bottleneck;
    size_t first_edge, edge_count; /* its own waits */
};

/* Of several functions or nodes, the one with most of the time. */
struct wait_leader {
    uint32_t id; /* 0 if there is none */
    uint64_t time_ns;
};

struct wait_edge {
    uint32_t waiter, waker; /* the same if threads of one job wait for each other */
    enum wait_role role;
    uint64_t count, wait_ns;
    uint64_t passed_ns; /* of others' waits for the waiter, that it spent here; an estimate */
    struct wait_leader waits_in, woken_from; /* functions */
};

struct wait_graph {
    struct lock_catalog catalog;
    struct thread_jobs jobs;
    VECTOR(struct wait_node) nodes;
    VECTOR(struct wait_edge) edges; /* by waiter */
    uint64_t wait_ns;               /* of the edges that are not idle */
    uint64_t bottleneck_ns;         /* the cause_ns of its nodes; 0 if there is none */
};

/* An ERROR_NO_DATA if there are no waits to show. Initialises it even then. */
MUST_CHECK struct error *wait_graph_init(struct wait_graph *graph, const struct query *query);
void wait_graph_deinit(struct wait_graph *graph);
#define AUTO_WAIT_GRAPH CLEANUP(wait_graph_deinit)

/* wait_flow.c, the last step of wait_graph_init(): passes waits on, and marks the bottleneck. */
void wait_graph_find_bottleneck(struct wait_graph *graph);

/* What the edge holds up. An idle wait does so only while others wait for the idler. */
static inline uint64_t wait_edge_weight_ns(const struct wait_edge *edge)
{
    return edge->passed_ns + (edge->role == ROLE_IDLE ? 0 : edge->wait_ns);
}
