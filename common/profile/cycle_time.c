#include "common/profile/cycle_time.h"

/* The scheduler's accounts move in ticks, and cannot divide less than a few of those. */
#define SHORTEST_DIVISIBLE_NS (100 * NS_PER_MS)
#define LEAST_WARNED_IDLE_PCT 5

/* Whoever may not sample the kernel would otherwise get no times at all. */
static bool borrows_kernel_time(const struct input *input, const struct input_event *event)
{
    return !event->has_own_scope && input->header->scope == SCOPE_USER &&
           input->status->user_time_ns == NOT_MEASURED;
}

uint64_t sampled_time_ns(const struct input *input, const struct input_event *event)
{
    const struct status_record *status = input->status;
    const enum scope scope = event->has_own_scope ? event->scope : input->header->scope;
    if (scope == SCOPE_ALL || status->cpu_time_ns == NOT_MEASURED ||
        borrows_kernel_time(input, event))
        return status->cpu_time_ns;
    if (status->user_time_ns == NOT_MEASURED)
        return NOT_MEASURED;
    const uint64_t user_ns = MIN(status->user_time_ns, status->cpu_time_ns);
    return scope == SCOPE_USER ? user_ns : status->cpu_time_ns - user_ns;
}

/*
 * The kernel begins with a period of 1, and the burst that follows is where samples get lost. Those
 * are worth next to nothing, so the counter is asked how much the kept ones leave out.
 */
static double lost_periods(const struct input *input, const struct input_event *event)
{
    const double lost = (double)input->status->lost_samples;
    double counted = 0, kept = 0;
    VECTOR_EACH (total, &input->status->totals)
        counted += input_find_event(input, total->event) == event ? (double)total->count : 0;
    if (counted > 0)
        return MIN(MAX(counted - (double)event->period_sum, 0),
                   lost * (double)event->largest_period);
    VECTOR_EACH (each, &input->source->events)
        kept += (double)each->samples;
    return (double)event->period_sum * lost / kept;
}

static void warn_of_idle_cycles(struct profile *profile, const struct input_event *event)
{
    const double idle_pct = 100 * (double)event->idle_period_sum / (double)event->period_sum;
    if (idle_pct >= LEAST_WARNED_IDLE_PCT && !profile_note(profile, "idle-cycles"))
        profile_warn(profile, "idle-cycles",
                     "idle CPUs took %.0f%% of the sampled cycles. They show as swapper, and count "
                     "in the total and the percentages; the other threads' times are right. "
                     "'-e cpu-clock' leaves them out",
                     idle_pct);
}

bool scale_to_time(struct profile *profile, const struct input *input, struct input_event *event)
{
    const uint64_t time_ns = sampled_time_ns(input, event);
    if (event->role != EVENT_CYCLES || time_ns == NOT_MEASURED)
        return event->role == EVENT_CLOCK;
    if (!event->period_sum)
        return true;
    /* The time is that of busy CPUs, while some cores count cycles as they idle, too. */
    const uint64_t busy = event->period_sum - event->idle_period_sum ?: event->period_sum;
    const double kept_share = 1 / (1 + lost_periods(input, event) / (double)event->period_sum);
    event->weight_per_period = (double)time_ns / (double)busy * kept_share;
    warn_of_idle_cycles(profile, event);
    if (borrows_kernel_time(input, event) && time_ns >= SHORTEST_DIVISIBLE_NS)
        profile_warn(profile, "user-time-unmeasured",
                     "only user code was sampled, but its time could not be told from the "
                     "kernel's, so times are upper bounds; shares are right. '-e cpu-clock' "
                     "measures them");
    return true;
}
