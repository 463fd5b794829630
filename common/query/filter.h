/* What the filters of a query leave. */
#pragma once

#include "common/profile/passes.h"
#include "common/query/query.h"

/* By --module, --focus and --ignore. */
static inline enum selection filter_stack(const struct query *query, uint32_t stack)
{
    return stack_selection(&query->filter, stack);
}

/* Whether it has one of the query's idle_functions or contended_functions. */
bool stack_matches(const struct query *query, const uint8_t *functions, uint32_t stack);

/* By --pid, --tid and --comm. */
static inline bool filter_thread(const struct query *query, uint32_t thread)
{
    return thread_is_selected(&query->filter, thread);
}

static inline bool filter_cpu(const struct query *query, uint32_t cpu)
{
    return cpu_is_selected(&query->filter, cpu);
}

/* Visits the event's samples that the selecting filters leave. */
static inline void query_each_sample(const struct query *query, uint32_t event,
                                     sample_visitor *visit, void *context)
{
    profile_each_sample(query->profile, &query->filter, event, visit, context);
}

/* How much of [from_ns, to_ns), in the times of the input's records, lies inside --time. */
uint64_t filter_overlap_ns(const struct query *query, const struct input *input, uint64_t from_ns,
                           uint64_t to_ns);
/* The same as a share from 0 to 1. An empty interval is a moment. */
double filter_share(const struct query *query, const struct input *input, uint64_t from_ns,
                    uint64_t to_ns);
/* Of the axis that was recorded for longest, without pauses and gaps. With `cut`, inside --time. */
double recorded_ns(const struct query *query, bool cut);
/* How much of the profile's duration lies inside --time. */
uint64_t filter_duration_ns(const struct query *query);

bool filters_threads(const struct query *query);
/* False if those filters match none. */
bool filter_leaves_a_thread(const struct query *query);
bool filters_stacks(const struct query *query);
bool filters_time(const struct query *query);
/* Whether any of the selecting filters was given, so that whole-run totals no longer apply. */
bool filter_narrows(const struct query *query);

/* The ERROR_NO_DATA for when the filters left no `what` ("samples"), naming the one at fault. */
NEW_ERROR struct error *filter_explain_empty(const struct query *query, const char *what);
/* An ERROR_NO_DATA if an input within --time lacks it. `user` is what needs it, like "a timeline".
 */
MUST_CHECK struct error *query_need(const struct query *query, enum sample_lack lack,
                                    const char *user);

/* A step of query_create(): the tables for stacks, threads and CPUs. */
MUST_CHECK struct error *query_prepare_filter(struct query *query);
