#include "common/profile/trust.h"

#include "common/profile/state.h"

#include <math.h>

#define LEAST_REST_PCT 10
/* The kernel divides CPU time in ticks. */
#define LEAST_DIVIDED_NS (100 * NS_PER_MS)

static double share_pct(uint64_t part, uint64_t whole)
{
    return whole && whole != NOT_MEASURED ? fmin(100, 100 * (double)part / (double)whole) : NAN;
}

struct trust profile_trust(const struct profile *profile, uint32_t event)
{
    struct trust trust = {.complete = true};
    uint64_t throttled_ns = 0;
    double kept_samples = 0; /* of all events, as the losses are */
    const bool is_counted = !(profile->events.items[event].flags & EVENT_IS_UNCOUNTED);
    bool has_stacks = is_counted && !profile->events.items[event].leaf_only;
    VECTOR_EACH (input, &profile->inputs) {
        const struct status_record *status = input->status;
        trust.complete &= input->end && !input->source->malformed_records &&
                          !reader_damage(input->source->reader)->damaged_places;
        trust.lost_samples = sum_measured(
            trust.lost_samples, input_tells_method(input) ? status->lost_samples : NOT_MEASURED);
        trust.shed_samples += status->shed_samples;
        if (!input_is_aside(profile, input))
            trust.cpu_time_ns = sum_measured(trust.cpu_time_ns, status->cpu_time_ns);
        throttled_ns += status->throttled_ns;
        has_stacks &= input->header->call_graph == CALL_GRAPH_DWARF;
        VECTOR_EACH (each, &input->source->events)
            kept_samples += (double)each->samples;
    }
    const struct sample_census *census = &profile->events.items[event].census;
    const double lost_samples =
        trust.lost_samples == NOT_MEASURED ? NAN : (double)trust.lost_samples;
    trust.lost_pct = 100 * lost_samples / (kept_samples + lost_samples);
    trust.throttled_pct = share_pct(throttled_ns, trust.cpu_time_ns);
    trust.truncated_pct = has_stacks ? share_pct(census->truncated, census->samples) : NAN;
    trust.stitched_pct = has_stacks ? share_pct(census->stitched, census->samples) : NAN;
    trust.unresolved_pct = is_counted ? share_pct(census->unresolved, census->samples) : NAN;
    return trust;
}

struct sampled_part profile_sampled_part(const struct profile *profile)
{
    const enum scope scope = profile->inputs.items->header->scope;
    double all_ns = 0, user_ns = 0;
    VECTOR_EACH (input, &profile->inputs) {
        const struct status_record *status = input->status;
        if (scope == SCOPE_ALL || input->header->scope != scope ||
            status->cpu_time_ns == NOT_MEASURED || status->user_time_ns == NOT_MEASURED)
            return (struct sampled_part){0};
        all_ns += (double)status->cpu_time_ns;
        user_ns += (double)MIN(status->user_time_ns, status->cpu_time_ns);
    }
    const struct sampled_part part =
        scope == SCOPE_USER
            ? (struct sampled_part){"user space", "the kernel", 100 - 100 * user_ns / all_ns}
            : (struct sampled_part){"the kernel", "user space", 100 * user_ns / all_ns};
    return all_ns >= LEAST_DIVIDED_NS && part.rest_pct >= LEAST_REST_PCT ? part
                                                                         : (struct sampled_part){0};
}
