#include "record/cost/estimate.h"

#include <inttypes.h>

/*
 * These are plain work for the CPU. They are about twice what a tight loop pays on the machine of
 * docs/benchmarks.md, as a real server there finds its caches cold.
 */
#define SMALL_RECORD_NS 2000
#define STACK_RECORD_NS 3500
#define COPIED_BYTES_PER_NS 8
#define SWITCH_NS 3500
#define SYSCALL_NS 400
#define SUMMED_STAY_NS 1500
#define WATCHED_CALL_NS 150

#define AIMED_COST_PCT 3

static uint64_t traffic_ns(struct ring_traffic traffic, uint64_t record_ns)
{
    return traffic.records * record_ns + traffic.stack_bytes / COPIED_BYTES_PER_NS;
}

struct cost_estimate estimate_cost(const struct cost_usage *usage, struct cost_method method,
                                   struct prices prices)
{
    const bool restarts = method.samples_interrupt && method.samples_on_threads;
    struct cost_estimate estimate = {
        {
            [COST_SAMPLES] =
                traffic_ns(usage->traffic[RING_SAMPLES],
                           STACK_RECORD_NS + (method.samples_interrupt ? prices.interrupt_ns : 0)),
            [COST_SWITCHES] = usage->switches * (SWITCH_NS + (restarts ? prices.restart_ns : 0)),
            [COST_EVENTS] = traffic_ns(usage->traffic[RING_TRACE], SMALL_RECORD_NS) +
                            traffic_ns(usage->traffic[RING_STACKS], STACK_RECORD_NS) +
                            usage->syscalls * SYSCALL_NS + usage->summed_stays * SUMMED_STAY_NS,
            [COST_WATCHED_CALLS] = usage->watched_calls * WATCHED_CALL_NS,
        },
        usage->recorder_ns};
    for (size_t part = 0; part < COST_PART_COUNT; part++)
        estimate.total_ns += estimate.parts_ns[part];
    return estimate;
}

static enum cost_part largest_part(const struct cost_estimate *estimate)
{
    enum cost_part largest = COST_SAMPLES;
    for (enum cost_part part = largest; part < COST_PART_COUNT; part++)
        if (estimate->parts_ns[part] > estimate->parts_ns[largest])
            largest = part;
    return largest;
}

/* Like the default, these do not keep step with work that is driven by a timer. */
static uint64_t lower_frequency_hz(const struct cost_estimate *estimate, struct cost_method method,
                                   uint64_t cpu_time_ns)
{
    static const uint64_t choices_hz[] = {999, 499, 199, 99};
    const double fitting_hz = (double)method.frequency_hz * (double)cpu_time_ns * AIMED_COST_PCT /
                              100 / (double)estimate->total_ns;
    for (size_t i = 0; i < ARRAY_COUNT(choices_hz); i++)
        if ((double)choices_hz[i] <= fitting_hz)
            return choices_hz[i];
    return MIN(MAX(method.frequency_hz / 2, 1), 49);
}

void estimate_remedy(const struct cost_estimate *estimate, struct cost_method method,
                     uint64_t cpu_time_ns, struct buffer *text)
{
    const enum cost_part largest = largest_part(estimate);
    if (largest == COST_SAMPLES)
        buffer_printf(text, "The samples cost most: -F %" PRIu64 " would take fewer",
                      method.samples_interrupt ? lower_frequency_hz(estimate, method, cpu_time_ns)
                                               : method.frequency_hz);
    else if (largest == COST_EVENTS)
        buffer_append_string(text, "Following each wait or event costs most: leave out --locks and "
                                   "the like, or shorten the run with -d");
    else if (largest == COST_WATCHED_CALLS)
        buffer_append_string(text, "Watching its system calls for new code costs most: with "
                                   "KPROF_NO_BPF=1 its switches are slowed instead");
    else if (method.samples_on_threads && method.has_bpf)
        buffer_append_string(text, "Its threads switch often, and these events with them: the "
                                   "default ones, without -e, do not");
    else
        buffer_append_string(
            text, "Its threads switch often, and their events with them: -a has none on threads");
    if (largest != COST_SAMPLES && !method.has_bpf)
        buffer_append_string(text,
                             ". With BPF it costs far less: krecord --check says what that needs");
}
