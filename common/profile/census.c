/* The last step of opening: counts and sums the samples, and works out what a period weighs. */
#include "common/base/text.h"
#include "common/profile/selection.h"
#include "common/profile/sums.h"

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

static void count_block(struct profile *profile, struct input *input, struct input_event *event,
                        const struct sample *samples, size_t count)
{
    struct sample_sums *sums = profile->state->sums;
    const uint8_t *stack_flags = profile->state->stack_flags.items;
    struct sample_census census = profile->census;
    uint64_t period_sum = 0, largest_period = 0, last_ns = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        struct profile_sample selected;
        if (input_select_sample(profile, input, event, sample, &selected) && sums)
            sums_add(sums, profile, &selected);
        const uint8_t flags = stack_flags[sample->stack];
        if (flags & (STACK_IS_TRUNCATED | STACK_IS_DAMAGED | STACK_IS_UNRESOLVED)) {
            census.truncated += (flags & (STACK_IS_TRUNCATED | STACK_IS_DAMAGED)) != 0;
            census.damaged += (flags & STACK_IS_DAMAGED) != 0;
            census.unresolved += (flags & STACK_IS_UNRESOLVED) != 0;
        }
        census.stitched += sample->stitched;
        period_sum += sample->period;
        largest_period = MAX(largest_period, sample->period);
        last_ns = MAX(last_ns, sample->time_ns);
    }
    census.samples += count;
    if (event->event == profile->event)
        profile->census = census;
    event->samples += count;
    event->period_sum += period_sum;
    event->largest_period = MAX(event->largest_period, largest_period);
    input->duration_ns = MAX(input->duration_ns, last_ns);
}

static void count_batch(struct profile *profile, struct input *input, struct bytes payload)
{
    struct sample_reader batch = sample_reader_over(payload);
    struct input_event *event = input_find_event(input, batch.sample.event);
    struct sample samples[SAMPLE_BLOCK];
    for (size_t count; event && (count = input_read_samples(profile, input, &batch, samples));)
        count_block(profile, input, event, samples, count);
    input->source->malformed_records += batch.cursor.failed;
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
    if (weights_are_known(profile))
        profile->state->sums = sums_create(profile);
    VECTOR_EACH (input, &profile->inputs) {
        input_begin_pass(profile, input, RECORD_BIT(RECORD_SAMPLES));
        for (struct record record; input_next_record(input, &record);)
            count_batch(profile, input, record.payload);
        input_end_pass(profile, input);
    }
    for (uint32_t i = 1; i < profile->events.count; i++)
        TRY(settle_event(profile, i));
    return NULL;
}
