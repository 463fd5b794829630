/* Sums samples into the groups of grouping.h. */
#include "common/base/id_map.h"
#include "report/views/grouping.h"

struct collecting {
    struct groups *groups;
    const struct profile *profile;
    const struct grouping *grouping;
    struct id_map by_key;
    uint32_t *group_of_location;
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

static void group_locations(struct collecting *collecting)
{
    const struct profile *profile = collecting->profile;
    struct groups *groups = collecting->groups;
    collecting->group_of_location = NEW_ARRAY(uint32_t, profile->locations.count);
    VECTOR_EACH (frame, &profile->frames) {
        for (uint32_t level = 0; level < frame->location_count; level++) {
            const struct group_example place = {frame->first_location + level, frame->module};
            collecting->group_of_location[place.location] = find_group(
                collecting, collecting->grouping->key_of_location(profile, &place), place);
        }
    }
    AUTO_FREE struct tally *tallies =
        tally_by_key(profile, &groups->costs, collecting->group_of_location, groups->list.count);
    for (size_t i = 0; i < groups->list.count; i++)
        groups->list.items[i].tally = tallies[i];

    /* "[truncated]" is a row among functions, but it is in no module and no file. */
    if (collecting->group_of_location[FUNCTION_TRUNCATED] == collecting->group_of_location[0])
        groups->list.items[0].tally.total = groups->list.items[0].tally.self;
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    struct collecting *collecting = context;
    const struct profile *profile = collecting->profile;
    struct groups *groups = collecting->groups;
    const struct cost cost = {1, sample->weight};
    const bool sums_costs = collecting->grouping->key_of_sample && sample->event == profile->event;
    if (sums_costs)
        cost_add(&groups->costs.base, cost);
    if (sample->hidden)
        return;

    uint32_t group = 0;
    if (collecting->grouping->key_of_sample)
        group =
            find_group(collecting, collecting->grouping->key_of_sample(profile, sample),
                       (struct group_example){
                           .thread = sample->thread, .input = sample->input, .cpu = sample->cpu});
    else
        group = collecting->group_of_location[stack_frame(profile, sample->stack)->first_location];
    if (sums_costs) {
        cost_add(&groups->costs.shown, cost);
        cost_add(&groups->list.items[group].tally.self, cost);
    }
    if (collecting->counts_events) {
        struct group_count *count =
            &groups->counts.items[group * profile->events.count + sample->event];
        count->samples++;
        count->periods += sample->period;
    }
}

struct error *groups_collect(struct groups *groups, const struct profile *profile,
                             const struct grouping *grouping, enum weight weight)
{
    *groups = (struct groups){.costs.is_time = profile->events.items[profile->event].is_time};
    struct collecting collecting = {groups, profile, grouping};
    for (size_t i = 1; i < profile->events.count && weight == WEIGHT_CPU; i++)
        collecting.counts_events |= profile->events.items[i].role != EVENT_CLOCK;

    if (grouping->key_of_location) {
        TRY(stack_costs_collect(&groups->costs, profile, weight));
        group_locations(&collecting);
    } else if (weight != WEIGHT_CPU) {
        return error_usage("--weight works by function, line, file and module. For threads, use "
                           "'kreport locks --by thread' or 'kreport waits'");
    }
    if (grouping->key_of_sample || collecting.counts_events)
        profile_each_sample(profile, collecting.counts_events ? ALL_EVENTS : profile->event,
                            add_sample, &collecting);
    id_map_deinit(&collecting.by_key);
    free(collecting.group_of_location);
    return groups->costs.shown.samples || weight != WEIGHT_CPU ? NULL : explain_no_samples(profile);
}
