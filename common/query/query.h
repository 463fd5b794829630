/*
 * A question put to a profile: filters and a measure. Creating one takes at most one pass over the
 * samples, and changes nothing in the profile, so any number may exist side by side. Views group
 * its costs (costs.h), and put other records through its filters (filter.h).
 */
#pragma once

#include "common/base/arena.h"
#include "common/profile/sums.h"
#include "common/query/measure.h"
#include "common/query/time_range.h"

/* As the command line gives them. A zeroed one selects everything, and the first measure. */
struct query_options {
    u32_vector pids, tids, cpus;
    string_vector comms, modules;
    struct time_range time;
    const char *focus, *ignore;
    const char *idle, *contended;
    bool no_inline;
    const char *event;  /* or NULL */
    const char *weight; /* the name of a measure; or NULL */
};

/* Whether they leave out or hide any sample. */
bool query_options_filter(const struct query_options *options);

struct query {
    /* As this query sees it: under --no-inline, each frame has one location. Ids are the same. */
    const struct profile *profile;
    const struct query_options *options;
    measure_vector measures;       /* all that the profile holds */
    const struct measure *measure; /* the one asked for */
    const struct measure *sampled; /* the same if it is of samples; else that of the first event */
    uint32_t event;                /* of `sampled`; 0 if nothing was sampled */
    struct sample_census census;   /* of that event */
    struct time_window window;     /* what --time leaves of the time axes */
    struct sample_filter filter;
    uint8_t *idle_functions, *contended_functions; /* which of them match; or NULL */
    const sample_sums *sums;
    warning_vector warnings;

    /* Private. */
    struct profile without_inlining; /* it owns only its frames */
    sample_sums own_sums;
    bool focus_matches;
    struct arena arena;
};

/*
 * The profile and the options must outlive it. `other_measures` are those that are not of samples,
 * ended by NULL; view_query() gives them all.
 */
MUST_CHECK struct error *query_create(const struct profile *profile,
                                      const struct query_options *options,
                                      const struct measure *const *other_measures,
                                      struct query **query);
void query_destroy(struct query *query);
DEFINE_CLEANUP(struct query, query_destroy)
#define AUTO_QUERY CLEANUP(query_destroyp)

/* The first of the query's measures that is of this event. */
const struct measure *query_event_measure(const struct query *query, uint32_t event);
/* While it is being created. */
void query_warn(struct query *query, const char *code, const char *format, ...) PRINTF_LIKE(3);
