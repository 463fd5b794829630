/*
 * What the rules of advice judge. The summary runs them every time, so whatever is costly is
 * worked out when a rule first asks for it, and only once.
 */
#pragma once

#include "common/code/function_search.h"
#include "common/code/listing.h"
#include "common/data/groups.h"
#include "common/heap/leaks.h"
#include "common/io/flows.h"
#include "common/locks/contention.h"
#include "common/locks/off_cpu.h"
#include "common/pmu/topdown.h"
#include "common/system/load.h"
#include "report/advice/activities.h"

/* With fewer, a share may be 10 points off, and no rule judges by samples. */
#define LEAST_SAMPLES 100

enum evidence_state {
    EVIDENCE_UNASKED,
    EVIDENCE_ABSENT,
    EVIDENCE_PRESENT
};

struct evidence {
    const struct query *query;
    const struct profile *profile;
    struct charges charges; /* CPU samples and branches */
    match_vector hot;       /* the sampled symbols, from the costliest */
    struct site_finder sites;
    struct site_finder io_sites; /* for io_site() */
    bool has_samples;            /* enough of them, and of CPU time */
    bool is_whole;               /* no filter but --time, so figures of the whole target apply */
    double duration_ns;          /* within --time, and not paused */
    double cpu_ns;               /* in that time; 0 if not measured */
    double sampled_share;        /* of the CPU time, that --scope leaves; 1 under a filter */

    /* Private. */
    enum evidence_state contention_state, off_cpu_state, load_state, topdown_state, leaks_state;
    enum evidence_state io_state;
    struct io_flows io;
    struct activities activities;
    struct contention contention;
    struct off_cpu off_cpu;
    struct system_load load;
    struct leaks leaks;
    enum evidence_state data_state;
    struct data_usage data;
    struct counts counts;
    struct topdown topdown;
    VECTOR(struct listing *) listings; /* as `hot` is ordered */
};

/* It must not move afterwards. */
void evidence_init(struct evidence *evidence, const struct query *query);
void evidence_deinit(struct evidence *evidence);

const struct activities *evidence_activities(struct evidence *evidence);
/* Each is NULL if the recording lacks it. */
const struct contention *evidence_contention(struct evidence *evidence);
const struct off_cpu *evidence_off_cpu(struct evidence *evidence);
const struct system_load *evidence_load(struct evidence *evidence);
const struct io_flows *evidence_io(struct evidence *evidence);
struct leaks *evidence_leaks(struct evidence *evidence);     /* with all of the heap's usage */
struct data_usage *evidence_data(struct evidence *evidence); /* with enough samples to judge by */
const struct topdown *evidence_topdown(struct evidence *evidence); /* of the busiest kind of core */
/* The disassembly of hot.items[rank]; NULL if it is huge, not in the recording, or objdump fails.
 */
const struct listing *evidence_listing(struct evidence *evidence, size_t rank);

/* A cost's share of the CPU time, from 0 to 100; 0 without `has_samples`. */
double evidence_pct(const struct evidence *evidence, struct cost cost);
/* How long the target's threads together waited for a CPU; 0 if not measured. */
double evidence_runqueue_ns(struct evidence *evidence);

/* Where an activity is mostly called for. */
struct activity_source {
    struct site site; /* the program's own */
    double site_pct;  /* of the activity */
    uint32_t callee;  /* the function through which most of it is entered */
};

struct activity_source evidence_source(struct evidence *evidence, enum activity activity);
/* The function through which a stack entered its activity: the user's side of a system call. */
uint32_t evidence_callee(struct evidence *evidence, uint32_t stack);
