#include "common/query/choice.h"

#include "common/base/buffer.h"
#include "common/base/text.h"

/* "cycles" also means "cycles:u". */
static bool names_event(const char *wanted, const char *name)
{
    return string_starts_with(name, wanted) && strchr(":", name[strlen(wanted)]);
}

static struct error *choose_event(struct query *query)
{
    const struct profile *profile = query->profile;
    const char *wanted = query->options->event;
    query->event = profile->events.count > 1;
    if (!wanted)
        return NULL;
    AUTO_BUFFER struct buffer names = {0};
    for (uint32_t i = 1; i < profile->events.count; i++) {
        const char *name = profile->events.items[i].name;
        if (names_event(wanted, name)) {
            query->event = i;
            return NULL;
        }
        buffer_printf(&names, "%s%s", names.size ? ", " : "", name);
    }
    return error_no_data("the recording has no event '%s'; it has %s. Record it with krecord -e %s",
                         wanted, names.size ? buffer_string(&names) : "none", wanted);
}

const struct measure *query_event_measure(const struct query *query, uint32_t event)
{
    VECTOR_EACH (measure, &query->measures)
        if (event && measure->event == event)
            return measure;
    return &no_samples_measure;
}

/* In krecord's own recordings, "cpu" stands for whichever event is shown. */
static bool means_shown_event(const struct query *query, const char *wanted)
{
    return string_equal(wanted, no_samples_measure.name) &&
           (!input_is_converted(query->profile->inputs.items) || !query->event);
}

/* One that the profile does not hold is found too, as it can best say how to record it. */
static const struct measure *find_measure(const struct query *query, const char *wanted,
                                          const struct measure *const *other_measures)
{
    if (means_shown_event(query, wanted))
        return query_event_measure(query, query->event);
    VECTOR_EACH (measure, &query->measures)
        if (measure->event && string_equal(measure->name, wanted))
            return measure;
    for (; *other_measures; other_measures++)
        if (string_equal((*other_measures)->name, wanted))
            return *other_measures;
    VECTOR_EACH (measure, &query->measures)
        if (names_event(wanted, measure->name))
            return measure;
    return NULL;
}

static struct error *explain_no_measure(const struct query *query, const char *wanted)
{
    AUTO_BUFFER struct buffer names = {0};
    VECTOR_EACH (measure, &query->measures)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", measure->name);
    return error_new(string_equal(wanted, no_samples_measure.name) ? ERROR_NO_DATA : ERROR_USAGE,
                     "--weight: %s has no measure '%s'; it has %s", profile_name(query->profile),
                     wanted, names.size ? buffer_string(&names) : "none");
}

struct error *query_choose_measure(struct query *query, const struct measure *const *other_measures)
{
    measures_of_events(&query->measures, query->profile, &query->arena);
    for (const struct measure *const *other = other_measures; *other; other++)
        if ((*other)->is_held(query->profile))
            vector_push(&query->measures, **other);
    TRY(choose_event(query));
    query->measure = query->sampled = query_event_measure(query, query->event);

    const char *wanted = query->options->weight;
    if (!wanted)
        return NULL;
    query->measure = find_measure(query, wanted, other_measures);
    if (!query->measure)
        return explain_no_measure(query, wanted);
    if (!query->measure->event)
        return NULL;
    if (query->options->event && query->measure->event != query->event)
        return error_usage("-e %s and --weight %s name different events. Give one of them",
                           query->options->event, wanted);
    query->sampled = query->measure;
    query->event = query->measure->event;
    return NULL;
}
