#include "common/query/levels.h"

#include "common/base/text.h"
#include "common/profile/passes.h"

static bool has_levels(const struct query *query, const struct input *input)
{
    const struct time_window window = input_window(&query->filter, input);
    if (!window.to_ns || window.from_ns > input->duration_ns)
        return false;
    for (uint32_t i = 1; i < query->profile->events.count; i++)
        if ((query->profile->events.items[i].flags & EVENT_IS_LEVEL) && input_has_event(input, i))
            return true;
    return false;
}

/* Returns an input that outdated another; NULL if none did. */
static const struct input *mark_outdated(const struct query *query, bool *outdated)
{
    const struct input *inputs = query->profile->inputs.items, *example = NULL;
    CLEANUP(id_map_deinit) struct id_map latest = {0}; /* the index plus one */
    VECTOR_EACH (input, &query->profile->inputs) {
        if (!has_levels(query, input))
            continue;
        const uint64_t series = key_pair(input->axis, input->first_of_source);
        const struct input *rival = &inputs[id_map_intern(&latest, series, input->index + 1) - 1];
        if (rival == input)
            continue;
        example = input->offset_ns >= rival->offset_ns ? input : rival;
        outdated[example == input ? rival->index : input->index] = true;
        id_map_set(&latest, series, example->index + 1);
    }
    return example;
}

static bool adds_one_source_twice(const struct query *query, const bool *outdated)
{
    CLEANUP(id_map_deinit) struct id_map sources = {0};
    VECTOR_EACH (input, &query->profile->inputs)
        if (!outdated[input->index] && has_levels(query, input) &&
            id_map_intern(&sources, input->first_of_source, input->index + 1) != input->index + 1)
            return true;
    return false;
}

/* A profile of a moment, with no duration, can only count from some earlier start. */
static bool adds_running_totals(const struct query *query)
{
    CLEANUP(id_map_deinit) struct id_map sources = {0};
    VECTOR_EACH (input, &query->profile->inputs)
        if (string_equal(input->header->converted_from, "pprof") && input->header->start_unix_ns &&
            !input->duration_ns && input_window(&query->filter, input).to_ns &&
            !input_window(&query->filter, input).from_ns && input_has_event(input, query->event) &&
            id_map_intern(&sources, input->first_of_source, input->index + 1) != input->index + 1)
            return true;
    return false;
}

void query_settle_levels(struct query *query)
{
    AUTO_FREE bool *outdated = NEW_ARRAY(bool, query->profile->inputs.count);
    const struct input *latest = mark_outdated(query, outdated);
    const struct event *shown = &query->profile->events.items[query->event];
    if ((shown->flags & EVENT_IS_LEVEL) && latest)
        query_warn(query, "levels-latest",
                   "%s is how much there was at one moment, so of each program's recordings only "
                   "the last counts, such as %s. --time chooses an earlier one",
                   shown->name, latest->name);
    if ((shown->flags & EVENT_IS_LEVEL) && adds_one_source_twice(query, outdated))
        query_warn(query, "levels-summed",
                   "%s is how much there was at one moment, and is added up over the inputs. That "
                   "is right only if they are of different processes; for one process over time, "
                   "use kreport diff",
                   shown->name);
    if (!(shown->flags & EVENT_IS_LEVEL) && adds_running_totals(query))
        query_warn(query, "totals-summed",
                   "%s is added up over snapshots of one program. Go counts it from the start of "
                   "the process, so that is right only for different processes; for one over "
                   "time, read the last, or use kreport diff",
                   shown->name);
    if (latest)
        query->filter.outdated = TAKE(outdated);
}
