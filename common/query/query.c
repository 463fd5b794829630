#include "common/query/query.h"

#include "common/format/network_records.h"
#include "common/query/choice.h"
#include "common/query/filter.h"
#include "common/query/levels.h"
#include "common/query/stitched.h"
#include "common/query/windows.h"

/* Among thousands of inputs, a few say enough. */
#define WARNING_LIMIT 20

bool query_options_filter(const struct query_options *options)
{
    return options->pids.count || options->tids.count || options->cpus.count ||
           options->comms.count || options->modules.count || time_range_is_given(&options->time) ||
           options->focus || options->ignore;
}

void query_warn(struct query *query, const char *code, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    if (query->warnings.count < WARNING_LIMIT)
        vector_push(&query->warnings, (struct warning){code, arena_string(&query->arena, text)});
}

static void leave_out_inlining(struct query *query)
{
    struct profile *seen = &query->without_inlining;
    *seen = *query->profile;
    seen->frames.items = NEW_ARRAY(struct frame, seen->frames.count);
    for (size_t i = 0; i < seen->frames.count; i++) {
        struct frame frame = query->profile->frames.items[i];
        frame.first_location += frame.location_count - 1;
        frame.location_count = 1;
        seen->frames.items[i] = frame;
    }
    query->profile = seen;
}

static bool is_load_test(const struct profile *profile, const struct input *input)
{
    for (uint32_t event = 1; event < profile->events.count; event++)
        if (input_has_event(input, event))
            return false;
    return profile_has_records(profile, RECORD_LOAD_TEST);
}

static void warn_of_missing_event(struct query *query)
{
    VECTOR_EACH (input, &query->profile->inputs)
        if (query->event && !input_has_event(input, query->event) &&
            !is_load_test(query->profile, input))
            query_warn(query, "event-missing", "%s has no samples of %s, and adds none",
                       input->name, query->profile->events.items[query->event].name);
}

static void sum_samples(struct query *query)
{
    struct sample_filter *filter = &query->filter;
    if (query->profile->events.items[query->event].is_cpu_time && !query->sampled->is_cpu_time)
        filter->counted_event = query->event;
    query->sums = profile_sums(query->profile);
    if (!filter_narrows(query) && !filter->stacks && !filter->outdated && !filter->counted_event)
        return;
    sums_add_samples(&query->own_sums, query->profile, filter);
    query->sums = &query->own_sums;
}

struct error *query_create(const struct profile *profile, const struct query_options *options,
                           const struct measure *const *other_measures, struct query **created)
{
    AUTO_QUERY struct query *query = NEW(struct query);
    *query = (struct query){profile, options};
    if (options->no_inline)
        leave_out_inlining(query);
    TRY(query_prepare_filter(query));
    TRY(query_choose_measure(query, other_measures));
    query->census = profile->events.items[query->event].census;
    warn_of_missing_event(query);
    TRY(query_find_windows(query));
    query_settle_levels(query);
    sum_samples(query);
    query_warn_of_stitching(query);
    *created = TAKE(query);
    return NULL;
}

void query_destroy(struct query *query)
{
    if (!query)
        return;
    free(query->idle_functions);
    free(query->contended_functions);
    free(query->filter.stacks);
    free(query->filter.threads);
    free(query->filter.windows);
    free(query->filter.outdated);
    id_map_deinit(&query->filter.cpus);
    sums_deinit(&query->own_sums);
    vector_deinit(&query->without_inlining.frames);
    vector_deinit(&query->measures);
    vector_deinit(&query->warnings);
    arena_deinit(&query->arena);
    free(query);
}
