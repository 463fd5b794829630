#include "common/import/perf/samples.h"

#include "common/base/clock.h"
#include "common/cli/units.h"
#include "common/import/perf/description.h"

#include <inttypes.h>

/* One sample of the file, which is stored once for each counter that it read. */
struct taken_sample {
    struct perf_samples *samples;
    const struct file_event *event;
    uint32_t tid;
    struct sample stored;
};

void perf_samples_init(struct perf_samples *samples, struct conversion *conversion,
                       const struct perf_survey *survey, struct code_finder finder,
                       const char *arch)
{
    *samples = (struct perf_samples){conversion, survey, .counters.width = 1};
    perf_stacks_init(&samples->stacks, conversion->builder, finder, arch);
    samples->branches = (struct perf_branches){conversion, samples->stacks.tracker};
    samples->switches = perf_switches_create(conversion, survey, samples->stacks.tracker);
}

void perf_samples_deinit(struct perf_samples *samples)
{
    count_table_deinit(&samples->counters);
    perf_switches_destroy(samples->switches);
    perf_branches_deinit(&samples->branches);
    perf_stacks_deinit(&samples->stacks);
}

static void store(struct taken_sample *taken, const struct file_event *event, uint64_t period)
{
    struct perf_samples *samples = taken->samples;
    if (!event || !event->recorded_as) {
        samples->unrecorded_count++;
        return;
    }
    taken->stored.event = event->recorded_as;
    taken->stored.period = period;
    writer_add_sample(builder_writer(samples->conversion->builder), &taken->stored);
    if (event->recorded_as == 1 && taken->tid && file_event_is_clock(event))
        samples->busy_clock_ns += period;
}

/* A counter's period is what it grew by. Where threads inherit it, each reads its own. */
static void store_counter(void *context, uint64_t event_id, uint64_t value)
{
    struct taken_sample *taken = context;
    const uint64_t thread = taken->event->attr.inherit ? taken->tid : 0;
    count_table_advance(&taken->samples->counters, event_id ^ thread << 40, &value);
    if (value)
        store(taken, file_events_find(&taken->samples->survey->events, event_id), value);
}

/* With a frequency and no period in the samples, only a clock's period is known. */
static uint64_t period_of(const struct file_event *event, const struct perf_sample *sample)
{
    if (event->attr.sample_type & PERF_SAMPLE_PERIOD || !event->attr.freq)
        return sample->period;
    return file_event_is_clock(event) ? NS_PER_S / MAX(event->attr.sample_freq, 1) : 1;
}

bool perf_samples_add(struct perf_samples *samples, const struct file_event *event,
                      const struct ring_record *record, uint64_t time_ns)
{
    struct perf_sample sample;
    if (!parse_sample(record, &event->attr, &sample))
        return false;
    sample.time_ns = time_ns;
    if (event->attr.use_clockid && event->attr.clockid == CLOCK_MONOTONIC)
        sample.stack.clock_ns = record->clock_ns;
    const uint32_t mode = record_mode(record);
    samples->guest_count +=
        mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
    const struct stack_result stack = perf_stacks_take(&samples->stacks, event, &sample);
    struct taken_sample taken = {
        .samples = samples,
        .event = event,
        .tid = record->tid,
        .stored = {.time_ns = time_ns,
                   .data_address = record->data_address,
                   .thread = tracker_thread(samples->stacks.tracker, record->pid, record->tid),
                   .cpu = record->cpu,
                   .stack = stack.stack,
                   .stitched = stack.stitched}};
    if (file_event_reads_counters(event))
        parse_each_counter(sample.read, event->attr.read_format, store_counter, &taken);
    else
        store(&taken, event, period_of(event, &sample));
    perf_branches_add(&samples->branches, event, &sample, taken.stored.thread);
    perf_switches_on_sample(samples->switches, event, &sample, stack.stack);
    return true;
}

static void note_wasted_copies(const struct perf_samples *samples)
{
    bool are_wasted = false;
    VECTOR_EACH (event, &samples->survey->events.all)
        are_wasted |= event->has_samples && perf_stacks_are_wasted(&samples->stacks, event);
    if (are_wasted)
        conversion_note(samples->conversion, "import-unused",
                        "the copied stacks were not unwound, as %s",
                        samples->stacks.arch ? "registers are missing. Leave --user-regs out"
                                             : "only those of x86-64 and aarch64 can be");
}

void perf_samples_finish(struct perf_samples *samples, uint64_t time_ns)
{
    perf_branches_finish(&samples->branches, time_ns);
    perf_switches_finish(samples->switches, time_ns);
    note_wasted_copies(samples);
    if (samples->guest_count)
        conversion_note(samples->conversion, "import-unused",
                        "%s fell inside virtual machines, shown as [guest]. "
                        "'perf kvm report' names them",
                        format_counted(samples->guest_count, "samples").text);
    if (samples->unrecorded_count)
        conversion_note(samples->conversion, "import-unused",
                        "left out %s of events that are unknown or come "
                        "after the first 256. Record fewer events",
                        format_counted(samples->unrecorded_count, "samples").text);
}
