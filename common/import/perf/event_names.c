/* The recording's events. One that was opened on each kind of core of a hybrid CPU is one. */
#include "common/import/perf/description.h"

#include "common/base/text.h"
#include "common/perf_event/generic_events.h"

#include <inttypes.h>

#define RECORDED_EVENT_LIMIT 256
#define OFF_CPU_EVENT "offcpu-time"

static const struct generic_event *generic_of(const struct file_event *event)
{
    /* The upper half chooses the PMU of a hybrid CPU. */
    return generic_event_of(event->attr.type, (uint32_t)event->attr.config);
}

bool file_event_is_clock(const struct file_event *event)
{
    const struct generic_event *generic = generic_of(event);
    return generic && generic->role == EVENT_CLOCK;
}

static const char *name_of(struct perf_survey *survey, const struct file_event *event)
{
    const string_vector *listed = &survey->facts.event_names;
    const size_t index = (size_t)(event - survey->events.all.items);
    const struct perf_event_attr *attr = &event->attr;
    if (listed->count == survey->events.all.count && *listed->items[index])
        return listed->items[index];
    if (event->name && *event->name)
        return event->name;
    const char *scope = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
    if (generic_of(event))
        return arena_format(&survey->facts.arena, "%s%s", generic_of(event)->name, scope);
    return arena_format(&survey->facts.arena, "type=%" PRIu32 "/config=0x%" PRIx64 "%s", attr->type,
                        (uint64_t)attr->config, scope);
}

/* "cycles:P" for "cpu_atom/cycles/P", and "cycles:pp" for "cpu_core/cycles:pp/"; else NULL. */
static const char *without_core_kind(struct arena *arena, const char *name)
{
    const char *open = strchr(name, '/'), *close = strrchr(name, '/');
    if (open == close || !(string_starts_with(name, "cpu_") || string_starts_with(name, "armv") ||
                           string_starts_with(name, "apple_")))
        return NULL;
    return arena_format(arena, "%.*s%s%s", (int)(close - open - 1), open + 1,
                        close[1] && close[1] != ':' ? ":" : "", close + 1);
}

/* Where several kinds of core have the event, they all take the name without the kind. */
static void join_core_kinds(struct perf_survey *survey, const struct file_event **joined_to)
{
    const size_t count = survey->events.all.count;
    struct file_event *events = survey->events.all.items;
    AUTO_FREE const char **bare = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++) {
        bare[i] = without_core_kind(&survey->facts.arena, events[i].name);
        for (size_t first = 0; bare[i] && !joined_to[i] && first < i; first++)
            if (bare[first] && string_equal(bare[first], bare[i]) &&
                !string_equal(events[first].name, events[i].name))
                joined_to[i] = &events[first];
    }
    for (size_t i = 0; i < count; i++) {
        if (!joined_to[i])
            continue;
        struct file_event *first = &events[joined_to[i] - events];
        first->name = events[i].name = bare[i];
        first->has_samples |= events[i].has_samples;
    }
}

/* Readers take two events of one name for the same. */
static const char *unique_name(struct interner *taken, const char *name)
{
    AUTO_FREE char *candidate = string_copy(name);
    for (uint32_t number = 2; interner_find(taken, candidate, strlen(candidate)); number++) {
        free(candidate);
        candidate = string_format("%s#%" PRIu32, name, number);
    }
    return interner_string(taken, candidate);
}

/* The members of a group that its leader samples have no stacks but the leader's. */
static bool has_stacks(const struct perf_survey *survey, const struct file_event *event)
{
    const struct file_event *leader = event;
    while (!leader->attr.sample_period && leader > survey->events.all.items)
        leader--;
    return file_event_has_stacks(file_event_reads_counters(leader) ? leader : event);
}

static struct event_record record_of(const struct perf_survey *survey,
                                     const struct file_event *event, struct interner *taken)
{
    const struct generic_event *generic = generic_of(event);
    const bool is_off_cpu = string_starts_with(event->name, OFF_CPU_EVENT);
    return (struct event_record){
        .name = unique_name(taken, event->name),
        .role = generic ? generic->role : EVENT_OTHER,
        .frequency_hz = event->attr.freq ? event->attr.sample_freq : 0,
        .period = event->attr.freq ? 0 : event->attr.sample_period,
        .leaf_only = !has_stacks(survey, event),
        .unit = is_off_cpu ? UNIT_NAME_NANOSECONDS : NULL,
        .flags = is_off_cpu ? EVENT_IS_UNCOUNTED : 0,
    };
}

/* Reports show the first, so those with samples come first. */
void perf_define_events(struct perf_survey *survey, struct builder *builder)
{
    const size_t count = survey->events.all.count;
    struct file_event *events = survey->events.all.items;
    VECTOR_EACH (event, &survey->events.all)
        event->name = name_of(survey, event);
    AUTO_FREE const struct file_event **joined_to = NEW_ARRAY(const struct file_event *, count);
    join_core_kinds(survey, joined_to);

    CLEANUP(interner_deinit) struct interner taken = {0};
    for (size_t i = 0; i < 2 * count && taken.keys.count < RECORDED_EVENT_LIMIT; i++) {
        struct file_event *event = &events[i % count];
        const bool is_due =
            i < count ? event->has_samples : !event->has_samples && !file_event_is_dummy(event);
        if (is_due && !joined_to[i % count])
            event->recorded_as = builder_add_event(builder, record_of(survey, event, &taken));
    }
    for (size_t i = 0; i < count; i++)
        if (joined_to[i])
            events[i].recorded_as = joined_to[i]->recorded_as;
}
