/* The last step of opening: counts and sums the samples, and works out what a period weighs. */
#include "common/base/text.h"
#include "common/profile/state.h"

static struct error *choose_event(struct profile *profile)
{
    const char *wanted = profile->options->event;
    profile->event = profile->events.count > 1;
    if (!wanted)
        return NULL;
    AUTO_BUFFER struct buffer names = {0};
    for (uint32_t i = 1; i < profile->events.count; i++) {
        const char *name = profile->events.items[i].name;
        if (string_equal(name, wanted) ||
            (string_starts_with(name, wanted) && name[strlen(wanted)] == ':')) {
            profile->event = i;
            return NULL;
        }
        buffer_printf(&names, "%s%s", names.size ? ", " : "", name);
    }
    return error_no_data("the recording has no event '%s'; it has %s. Record it with krecord -e %s",
                         wanted, names.size ? buffer_string(&names) : "none", wanted);
}

/* The CPU time during which the events counted. */
static uint64_t sampled_time_ns(const struct input *input)
{
    const struct status_record *status = input->status;
    if (input->header->scope == SCOPE_ALL || status->cpu_time_ns == NOT_MEASURED)
        return status->cpu_time_ns;
    if (status->user_time_ns == NOT_MEASURED)
        return input->header->scope == SCOPE_USER ? status->cpu_time_ns : NOT_MEASURED;
    const uint64_t user_ns = MIN(status->user_time_ns, status->cpu_time_ns);
    return input->header->scope == SCOPE_USER ? user_ns : status->cpu_time_ns - user_ns;
}

/* Whether the event's weights are now nanoseconds. Lost samples keep their part of the time. */
static bool scale_to_time(const struct input *input, struct input_event *event)
{
    const uint64_t time_ns = sampled_time_ns(input);
    if (event->role != EVENT_CYCLES || time_ns == NOT_MEASURED)
        return event->role == EVENT_CLOCK;
    double kept = 0;
    VECTOR_EACH (each, &input->source->events)
        kept += (double)each->samples;
    if (event->period_sum)
        event->weight_per_period = (double)time_ns / (double)event->period_sum * kept /
                                   (kept + (double)input->status->lost_samples);
    return true;
}

/* A hybrid CPU has a total for each kind of core. */
static uint64_t counted_total(const struct input *input, const struct input_event *event)
{
    double sum = -1;
    VECTOR_EACH (total, &input->status->totals)
        if (input_find_event(input, total->event) == event && total->running_ns)
            sum = MAX(sum, 0) +
                  (double)total->count * ((double)total->enabled_ns / (double)total->running_ns);
    return sum >= 0 && sum < 0x1p63 ? (uint64_t)sum : NOT_MEASURED;
}

static struct error *settle_event(struct profile *profile, uint32_t index)
{
    struct event *merged = &profile->events.items[index];
    const struct input *without_time = NULL;
    VECTOR_EACH (input, &profile->inputs) {
        struct input_event *event = NULL;
        VECTOR_EACH (each, &input->source->events)
            if (each->event == index)
                event = each;
        if (!event && index == profile->event)
            profile_warn(profile, "event-missing", "%s has no samples of %s, and adds none",
                         input->name, merged->name);
        const uint64_t total =
            event && event->role == merged->role ? counted_total(input, event) : NOT_MEASURED;
        merged->total = sum_measured(merged->total, total);
        if (event) {
            merged->samples += event->samples;
            merged->largest_period = MAX(merged->largest_period, event->largest_period);
            merged->sampled_total += event->period_sum;
        }
        if (event && scale_to_time(input, event))
            merged->is_time = true;
        else if (event)
            without_time = input;
    }
    if (merged->is_time && without_time)
        return error_failed("%s has no measured CPU time, so its samples cannot be weighed against "
                            "the others. Leave it out",
                            without_time->name);
    return NULL;
}

/* What a cycle weighs is known only once they have all been counted. */
static bool weights_are_known(const struct profile *profile)
{
    VECTOR_EACH (input, &profile->inputs)
        VECTOR_EACH (event, &input->source->events)
            if (event->role == EVENT_CYCLES)
                return false;
    return true;
}

struct error *take_census(struct profile *profile)
{
    TRY(choose_event(profile));
    add_up_samples(profile, ADD_CENSUS | (weights_are_known(profile) ? ADD_SUMS : 0));
    for (uint32_t i = 1; i < profile->events.count; i++)
        TRY(settle_event(profile, i));
    return NULL;
}
