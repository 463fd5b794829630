/* Sums samples into the groups of grouping.h. */
#include "common/base/id_map.h"
#include "common/query/stitched.h"
#include "report/views/grouping.h"

struct collecting {
    struct groups *groups;
    const struct query *query;
    const struct profile *profile;
    const struct grouping *grouping;
    struct id_map by_key;
    bool counts_events;
};

void groups_deinit(struct groups *groups)
{
    stack_costs_deinit(&groups->costs);
    vector_deinit(&groups->list);
    vector_deinit(&groups->counts);
}

static uint32_t find_group(struct collecting *collecting, uint64_t key,
                           struct group_example example)
{
    struct groups *groups = collecting->groups;
    const uint32_t number =
        id_map_intern(&collecting->by_key, key, (uint32_t)groups->list.count + 1);
    if (number > groups->list.count) {
        vector_push(&groups->list, (struct group){.example = example});
        if (collecting->counts_events)
            vector_resize(&groups->counts, groups->list.count * collecting->profile->events.count);
    }
    return number - 1;
}

static struct cost *counts_of(const struct collecting *collecting, uint32_t group)
{
    return &collecting->groups->counts.items[group * collecting->profile->events.count];
}

/* Adds each event's periods at one frame or thread. */
static void add_counts(struct collecting *collecting, uint32_t group, bool of_thread, size_t index)
{
    const sample_sums *sums = collecting->query->sums;
    for (size_t event = 0; collecting->counts_events && event < sums->count; event++) {
        const cost_vector *periods = of_thread ? &sums->items[event].periods_by_thread
                                               : &sums->items[event].periods_by_frame;
        if (periods->count)
            cost_add(&counts_of(collecting, group)[event], periods->items[index]);
    }
}

static void tally_stitched(struct collecting *collecting, const uint32_t *group_of_location)
{
    struct groups *groups = collecting->groups;
    AUTO_COSTS struct stack_costs part;
    stitched_costs_collect(&part, collecting->query, &groups->costs);
    if (!part.stacks.count)
        return;
    AUTO_FREE struct tally *tallies =
        tally_by_key(collecting->profile, &part, group_of_location, groups->list.count);
    for (size_t i = 0; i < groups->list.count; i++)
        groups->list.items[i].stitched = tallies[i].total;
}

static void group_locations(struct collecting *collecting)
{
    const struct profile *profile = collecting->profile;
    struct groups *groups = collecting->groups;
    AUTO_FREE uint32_t *group_of_location = NEW_ARRAY(uint32_t, profile->locations.count);
    VECTOR_EACH (frame, &profile->frames) {
        for (uint32_t level = 0; level < frame->location_count; level++) {
            const struct group_example place = {frame->first_location + level, frame->module};
            group_of_location[place.location] = find_group(
                collecting, collecting->grouping->key_of_location(profile, &place), place);
        }
    }
    for (size_t i = 0; i < profile->frames.count && collecting->counts_events; i++)
        add_counts(collecting, group_of_location[profile->frames.items[i].first_location], false,
                   i);
    AUTO_FREE struct tally *tallies =
        tally_by_key(profile, &groups->costs, group_of_location, groups->list.count);
    for (size_t i = 0; i < groups->list.count; i++)
        groups->list.items[i].tally = tallies[i];
    tally_stitched(collecting, group_of_location);

    /* "[truncated]" is a row among functions, but it is in no module and no file. */
    if (group_of_location[FUNCTION_TRUNCATED] == group_of_location[0])
        groups->list.items[0].tally.total = groups->list.items[0].tally.self;
}

static uint32_t group_of_sample(struct collecting *collecting, const struct profile_sample *sample)
{
    return find_group(collecting, collecting->grouping->key_of_sample(collecting->profile, sample),
                      (struct group_example){
                          .thread = sample->thread, .input = sample->input, .cpu = sample->cpu});
}

static uint32_t group_of_thread(struct collecting *collecting, uint32_t thread)
{
    return group_of_sample(
        collecting,
        &(struct profile_sample){.thread = thread,
                                 .input = collecting->profile->threads.items[thread].input});
}

static void add_thread_cost(void *context, UNUSED uint32_t stack, uint32_t thread, struct cost cost)
{
    struct collecting *collecting = context;
    const uint32_t group = group_of_thread(collecting, thread);
    cost_add(&collecting->groups->list.items[group].tally.self, cost);
}

static void group_threads(struct collecting *collecting)
{
    const struct profile *profile = collecting->profile;
    const struct event_sums *sums = &collecting->query->sums->items[collecting->query->event];
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const uint32_t group = group_of_thread(collecting, i);
        cost_add(&collecting->groups->list.items[group].tally.self, sums->by_thread.items[i]);
        add_counts(collecting, group, true, i);
    }
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    struct collecting *collecting = context;
    struct groups *groups = collecting->groups;
    if (sample->hidden)
        return;
    const uint32_t group = group_of_sample(collecting, sample);
    if (sample->event == collecting->query->event)
        cost_add(&groups->list.items[group].tally.self, sample->cost);
    if (collecting->counts_events)
        cost_add(&counts_of(collecting, group)[sample->event],
                 (struct cost){sample->cost.samples, sample->period});
}

static struct error *check_grouping(const struct query *query, const struct grouping *grouping)
{
    if (query->measure != query->sampled && !grouping->key_of_location && !grouping->follows_thread)
        return error_usage("--weight %s works by function, line, file, module, thread and process",
                           query->measure->name);
    if (!(profile_lacks(query->profile) & grouping->needs) ||
        (grouping->follows_thread && profile_tells_threads_apart(query->profile)))
        return NULL;
    AUTO_FREE char *option = string_format("--by %s", grouping->name);
    return query_need(query, grouping->needs, option);
}

struct error *groups_collect(struct groups *groups, const struct query *query,
                             const struct grouping *grouping)
{
    *groups = (struct groups){0};
    TRY(check_grouping(query, grouping));
    TRY(stack_costs_collect(&groups->costs, query, query->measure));
    struct collecting collecting = {groups, query, query->profile, grouping};
    VECTOR_EACH (sums, query->sums)
        collecting.counts_events |=
            query->measure == query->sampled && sums->periods_by_frame.count;
    if (grouping->key_of_location)
        group_locations(&collecting);
    else if (query->measure != query->sampled)
        query->measure->each(query->measure, query, add_thread_cost, &collecting);
    else if (grouping->follows_thread)
        group_threads(&collecting);
    else
        query_each_sample(query, ALL_EVENTS, add_sample, &collecting);
    id_map_deinit(&collecting.by_key);
    return NULL;
}
