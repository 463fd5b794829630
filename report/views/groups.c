/* Sums samples into the groups of grouping.h. */
#include "common/base/id_map.h"
#include "report/views/grouping.h"

struct collecting {
    struct groups *groups;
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

/* Adds a row of sample_sums' counts: one for each event. */
static void add_counts(struct collecting *collecting, uint32_t group, const struct event_sum *sums)
{
    const size_t events = collecting->profile->events.count;
    struct event_sum *counts = &collecting->groups->counts.items[group * events];
    for (size_t event = 0; event < events; event++) {
        counts[event].samples += sums[event].samples;
        counts[event].periods += sums[event].periods;
    }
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
        add_counts(collecting, group_of_location[profile->frames.items[i].first_location],
                   &profile_sums(profile)->counts_by_frame[i * profile->events.count]);
    AUTO_FREE struct tally *tallies =
        tally_by_key(profile, &groups->costs, group_of_location, groups->list.count);
    for (size_t i = 0; i < groups->list.count; i++)
        groups->list.items[i].tally = tallies[i];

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

static void group_threads(struct collecting *collecting)
{
    const struct profile *profile = collecting->profile;
    const struct sample_sums *sums = profile_sums(profile);
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const uint32_t group = group_of_sample(
            collecting,
            &(struct profile_sample){.thread = i, .input = profile->threads.items[i].input});
        cost_add(&collecting->groups->list.items[group].tally.self, sums->by_thread[i]);
        if (collecting->counts_events)
            add_counts(collecting, group, &sums->counts_by_thread[i * profile->events.count]);
    }
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    struct collecting *collecting = context;
    const struct profile *profile = collecting->profile;
    struct groups *groups = collecting->groups;
    if (sample->hidden)
        return;
    const uint32_t group = group_of_sample(collecting, sample);
    if (sample->event == profile->event)
        cost_add(&groups->list.items[group].tally.self, (struct cost){1, sample->weight});
    if (collecting->counts_events) {
        struct event_sum *count =
            &groups->counts.items[group * profile->events.count + sample->event];
        count->samples++;
        count->periods += sample->period;
    }
}

struct error *groups_collect(struct groups *groups, const struct profile *profile,
                             const struct grouping *grouping, enum weight weight)
{
    *groups = (struct groups){0};
    if (weight != WEIGHT_CPU && !grouping->key_of_location)
        return error_usage("--weight works by function, line, file and module. For threads, use "
                           "'kreport locks --by thread' or 'kreport waits'");
    TRY(stack_costs_collect(&groups->costs, profile, weight));
    struct collecting collecting = {groups, profile, grouping,
                                    .counts_events = weight == WEIGHT_CPU &&
                                                     profile_sums(profile)->counts_by_frame};
    if (grouping->key_of_location)
        group_locations(&collecting);
    else if (grouping->follows_thread)
        group_threads(&collecting);
    else
        profile_each_sample(profile, ALL_EVENTS, add_sample, &collecting);
    id_map_deinit(&collecting.by_key);
    return NULL;
}
