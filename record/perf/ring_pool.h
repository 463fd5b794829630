/*
 * A ring on each CPU for each class of events, as large as this user may lock in memory. Each is
 * owned by an idle event on the recorder's own thread, so it outlives every target.
 */
#pragma once

#include "record/perf/events.h"
#include "record/perf/ring.h"

struct ring_pool {
    const u32_vector *cpus;
    const u32_vector *chosen_cpus; /* the others get token rings, except for tasks */
    VECTOR(struct ring) rings;     /* never moves */
    /* A class's rings follow the order of `cpus`. NULL until it is asked for. */
    struct ring *of_class[RING_CLASS_COUNT];
    size_t ring_bytes[RING_CLASS_COUNT];
    bool cramped[RING_CLASS_COUNT]; /* the kernel refused larger rings */
};

/* The CPUs must outlive the pool. */
void ring_pool_init(struct ring_pool *pool, const u32_vector *cpus, const u32_vector *chosen_cpus);
void ring_pool_deinit(struct ring_pool *pool);

/*
 * Makes the class's rings unless it has them. Ask for RING_SAMPLES first: it gets the most memory,
 * and a class for which too little is left shares its rings.
 */
MUST_CHECK struct error *ring_pool_provide(struct ring_pool *pool, enum ring_class ring_class);

/*
 * The kernel tells of lost records only in front of the next one that fits. This causes one in
 * each ring that has been full, by visiting its CPU. False if some CPU was out of reach.
 */
bool ring_pool_draw_out_losses(struct ring_pool *pool);

/* NULL stands for all CPUs. */
bool cpus_include(const u32_vector *cpus, uint32_t cpu);

/* Sets what events must agree on to write to these rings. */
void attr_join_rings(struct perf_event_attr *attr);
