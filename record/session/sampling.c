#include "record/session/sampling.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/tracing/tracefs.h"
#include "record/perf/refusal.h"
#include "record/session/event_choice.h"
#include "record/session/event_quirks.h"

#include <inttypes.h>

#define ROUND_RATE_HZ 50          /* divides every CONFIG_HZ */
#define LARGEST_STACK_BYTES 65528 /* a record's size has 16 bits */
#define SMALLEST_STACK_BYTES 4096
#define RING_SPAN_MS 16
#define NOTABLE_UNSAMPLED_PCT 25
#define NOTABLE_UNSAMPLED_PERIODS 50
#define HIGHEST_FREQUENCY_HZ 100000 /* the kernel's timers go no faster */

static struct error *choose_scope(struct sampling *sampling)
{
    sampling->scope = sampling->options->scope;
    if (sampling->scope == SCOPE_USER)
        return NULL;
    AUTO_ERROR struct error *refusal = try_kernel_sampling();
    if (sampling->scope != SCOPE_PERMITTED)
        return TAKE(refusal);
    sampling->scope = refusal ? SCOPE_USER : SCOPE_ALL;
    return NULL;
}

static void choose_frequency(struct sampling *sampling)
{
    const struct record_options *options = sampling->options;
    uint64_t wanted_hz = options->frequency_hz ? options->frequency_hz : DEFAULT_FREQUENCY_HZ;
    if (options->interval_ns)
        wanted_hz = MAX((NS_PER_S + options->interval_ns / 2) / options->interval_ns, 1);
    const uint64_t limit_hz = (uint64_t)perf_setting("max_sample_rate", HIGHEST_FREQUENCY_HZ);
    sampling->frequency_hz = MIN(wanted_hz, MIN(limit_hz, HIGHEST_FREQUENCY_HZ));
    if (sampling->frequency_hz < wanted_hz)
        session_note(sampling->session, "rate-limited",
                     "sampling at %" PRIu64 " Hz, not %" PRIu64 ", as the kernel allows no more. "
                     "The sysctl kernel.perf_event_max_sample_rate sets that, up to 100000",
                     sampling->frequency_hz, wanted_hz);
}

/*
 * Stopping and starting a timer or a counter is what makes a switch dear. Precise events stay on
 * the threads, as the hardware may write their samples past a filter.
 */
static bool gains_by_filter(const struct event_spec *spec)
{
    const struct perf_event_attr *attr = &spec->variants.items[0].attr;
    return spec->is_hardware
               ? !attr->precise_ip
               : attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_CLOCK;
}

static bool can_filter(struct session *session)
{
    struct roster *roster;
    AUTO_ERROR struct error *why_not = session_roster(session, &roster);
    return !why_not;
}

static void choose_filtered_events(struct sampling *sampling)
{
    const struct target_options *target = &sampling->options->target;
    size_t counter_count = 0;
    VECTOR_EACH (event, &sampling->events) {
        if (event->spec->is_hardware)
            counter_count += 2 * event->spec->variants.count; /* each may have a twin */
        event->filtered = !target->all_cpus && gains_by_filter(event->spec) &&
                          counter_count <= COUNTER_LIMIT && can_filter(sampling->session);
    }
}

struct error *sampling_plan(struct sampling *sampling, struct session *session,
                            const struct record_options *options)
{
    sampling->session = session;
    sampling->options = options;
    machine_init(&sampling->machine, NULL);
    TRY(choose_scope(sampling));
    choose_frequency(sampling);
    VECTOR_EACH (list, &options->events)
        TRY(event_specs_parse(&sampling->machine, *list, tracepoint_find_id, &sampling->specs));
    if (!options->events.count)
        TRY(choose_default_events(&sampling->machine, &sampling->specs));
    VECTOR_EACH (spec, &sampling->specs) {
        const bool leaf_only = !options->events.count && sampling->events.count;
        vector_push(
            &sampling->events,
            (struct sampled_event){.sampling = sampling, .spec = spec, .leaf_only = leaf_only});
    }
    choose_filtered_events(sampling);
    return NULL;
}

void sampling_deinit(struct sampling *sampling)
{
    VECTOR_EACH (event, &sampling->events)
        vector_deinit(&event->sets);
    vector_deinit(&sampling->events);
    short_copies_deinit(&sampling->short_copies);
    event_specs_deinit(&sampling->specs);
    machine_deinit(&sampling->machine);
}

uint32_t stack_copy_bytes(size_t ring_bytes, uint64_t frequency_hz)
{
    const uint64_t sample_count = MAX(frequency_hz, 1000) * RING_SPAN_MS / 1000;
    const uint64_t size = ring_bytes / sample_count & ~UINT64_C(7);
    return (uint32_t)MIN(MAX(size, SMALLEST_STACK_BYTES), LARGEST_STACK_BYTES);
}

/* Twins count a moment twice when they change places, which an exact count would show. */
static bool has_twins(const struct sampled_event *event)
{
    return event->sampling->short_copies.policy.short_bytes && !event->leaf_only &&
           (event->spec->role == EVENT_CLOCK || event->spec->is_hardware);
}

static void store_sample(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct sampled_event *event = context;
    struct sampling *sampling = event->sampling;
    event->period_sum += event->last_period = sample->period;
    session_store_sample(sampling->session, event->id, sample);
    if (has_twins(event) && sample->stack.memory.size)
        short_copies_observe(&sampling->short_copies,
                             tracker_last_needed_bytes(session_tracker(sampling->session)));
    if (sample->stack.is_32_bit && !sample->stack.in_kernel)
        session_note(sampling->session, "target-32-bit",
                     "pid %" PRIu32 " is a 32-bit program: its stacks need frame pointers, and are "
                     "marked as truncated even so",
                     sample->stack.pid);
    if (event == sampling->events.items) {
        sampling->sample_count++;
        sampling->period_sum += sample->period;
        sampling->shed_count += sample->shed;
    }
}

static void count_lost(void *context, UNUSED uint64_t time_ns, uint64_t count)
{
    struct sampling *sampling = ((struct sampled_event *)context)->sampling;
    sampling->lost_count += count;
    VECTOR_EACH (event, &sampling->events)
        event->period_sum += count * event->last_period / sampling->events.count;
}

static void count_throttle(void *context, uint64_t duration_ns)
{
    ((struct sampled_event *)context)->sampling->throttled_ns += duration_ns;
}

static void count_exit(void *context, UNUSED uint32_t pid, UNUSED uint32_t tid,
                       UNUSED uint64_t time_ns, bool exec)
{
    ((struct sampling *)context)->exit_count += !exec;
}

/* Such events never happen in user mode, so leaving the kernel out would leave nothing. */
static bool happens_in_kernel(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_TRACEPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

static void set_rate(const struct sampling *sampling, const struct event_spec *spec,
                     struct perf_event_attr *attr)
{
    const struct record_options *options = sampling->options;
    if (attr->sample_period)
        return;
    if (happens_in_kernel(attr) && !options->frequency_hz && !options->interval_ns) {
        attr->sample_period = 1;
        /* Some tracepoints count nanoseconds. Without this, each of those would be a sample. */
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    } else if (spec->role == EVENT_CLOCK && options->interval_ns) {
        attr->sample_period = MAX(options->interval_ns, NS_PER_S / (sampling->frequency_hz + 1));
    } else {
        attr->freq = true;
        attr->sample_freq = sampling->frequency_hz;
    }
}

static struct perf_event_attr attr_of(const struct sampled_event *event,
                                      const struct event_variant *variant)
{
    const enum scope scope = event->sampling->scope;
    struct perf_event_attr attr = variant->attr;
    set_rate(event->sampling, event->spec, &attr);
    if (!event->spec->has_scope) {
        attr.exclude_kernel = attr.exclude_hv = scope == SCOPE_USER && !happens_in_kernel(&attr);
        attr.exclude_user = scope == SCOPE_KERNEL;
    }
    attr.exclude_callchain_kernel =
        event->spec->has_scope ? attr.exclude_kernel : scope == SCOPE_USER;
    event_apply_quirks(&event->sampling->machine, event->spec, &attr);
    attr.exclude_idle = event->spec->role == EVENT_CLOCK; /* a clock ticks on an idle CPU too */
    return attr;
}

/* A PMU that cannot tell guests from the host refuses it. */
static void open_guest_twin(struct sampled_event *event, struct event_request request)
{
    struct perf_event_attr attr = *request.attrs;
    if (!event_make_guest_twin(&event->sampling->machine, event->spec, &attr))
        return;
    request.attrs = &attr;
    request.on_lost = NULL;
    struct event_set *set = NULL;
    error_destroy(session_open_events(event->sampling->session, &request, &set));
    if (set)
        vector_push(&event->sets, set);
}

/*
 * A CPU's clock at a round rate stays in step with the kernel's tick, and may then land in the
 * tick's own work every time. A period that is longer by a thousandth drifts through all phases.
 */
static void avoid_tick(struct perf_event_attr *attr)
{
    if (!attr->freq || attr->sample_freq % ROUND_RATE_HZ)
        return;
    const uint64_t period_ns = NS_PER_S / attr->sample_freq;
    attr->freq = false;
    attr->sample_period = period_ns + period_ns / 1000;
    attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static struct error *open_variant(struct sampled_event *event, const struct event_variant *variant)
{
    struct sampling *sampling = event->sampling;
    struct perf_event_attr attr = attr_of(event, variant);
    if (event->filtered && event->spec->role == EVENT_CLOCK)
        avoid_tick(&attr);
    const bool first_event = event == sampling->events.items;
    const struct event_request request = {
        .name = event->spec->name,
        .attrs = &attr,
        .attr_count = 1,
        .cpus = variant->cpus,
        .ring = RING_SAMPLES,
        .stack_bytes = event->leaf_only ? 0 : sampling->stack_bytes,
        .fires_in_owner = !string_starts_with(event->spec->name, "sched:"),
        .filtered_in_kernel = event->filtered,
        .context = event,
        .on_sample = store_sample,
        .on_lost = first_event && !event->sets.count ? count_lost : NULL,
        .on_throttle = first_event ? count_throttle : NULL,
    };
    struct event_set *set = NULL;
    TRY(session_open_events(sampling->session, &request, &set));
    vector_push(&event->sets, set);
    open_guest_twin(event, request);
    if (!has_twins(event))
        return NULL;
    struct event_set *twin = NULL;
    TRY(short_copies_add_twin(&sampling->short_copies, sampling->session, request, set, &twin));
    vector_push(&event->sets, twin);
    return NULL;
}

struct error *sampling_open(struct sampling *sampling)
{
    VECTOR_EACH (event, &sampling->events) {
        const struct perf_event_attr attr = attr_of(event, event->spec->variants.items);
        event->id = session_define_event(
            sampling->session,
            (struct event_record){.name = event->spec->name,
                                  .role = event->spec->role,
                                  .frequency_hz = attr.freq ? attr.sample_freq : 0,
                                  .period = attr.freq ? 0 : attr.sample_period,
                                  .leaf_only = event->leaf_only});
        VECTOR_EACH (variant, &event->spec->variants)
            TRY(open_variant(event, variant));
    }
    session_observe_task_ends(sampling->session, count_exit, sampling);
    return NULL;
}

struct running_total {
    struct event_total total;
    struct hub *hub;
    size_t reading_count;
};

static void add_reading(void *context, const struct event_reading *reading)
{
    struct running_total *running = context;
    struct event_total *total = &running->total;
    if (++running->reading_count % GROUPS_BETWEEN_DRAINS == 0)
        hub_drain(running->hub, monotonic_ns());
    total->count += reading->values[0];
    total->enabled_ns += reading->enabled_ns;
    total->running_ns += reading->running_ns;
}

/*
 * A thread's event for one CPU is "enabled" also while the thread runs on the others. So the sum
 * over CPUs is far too long, and the time for which the event should have counted is the targets'.
 * A filtered clock counts for all on its CPU, so the targets' time or samples stand in for it.
 */
void sampling_read_totals(const struct sampling *sampling, struct hub *hub, uint64_t task_time_ns,
                          event_total_vector *totals)
{
    VECTOR_EACH (event, &sampling->events) {
        struct running_total running = {{.event = event->id}, hub};
        VECTOR_EACH (set, &event->sets)
            event_set_read(*set, add_reading, &running);
        struct event_total total = running.total;
        if (event->filtered && !event->spec->is_hardware)
            total.count = task_time_ns == NOT_MEASURED ? event->period_sum : task_time_ns;
        if (!event->spec->is_hardware)
            total.enabled_ns = total.running_ns;
        else if (task_time_ns != NOT_MEASURED && !event->filtered)
            total.enabled_ns = MAX(task_time_ns, total.running_ns);
        if (event->id)
            vector_push(totals, total);
    }
}

/* What the first event's samples would add up to if none were missing; or NOT_MEASURED. */
static uint64_t whole_count(const struct sampling *sampling, const struct status_record *status)
{
    const struct event_spec *spec = sampling->specs.items;
    if (spec->is_hardware && status->totals.count)
        return status->totals.items[0].count;
    /* A clock counts also in the modes that it does not sample. */
    if (spec->role != EVENT_CLOCK || spec->has_scope || sampling->scope == SCOPE_KERNEL)
        return NOT_MEASURED;
    return sampling->scope == SCOPE_USER ? status->user_time_ns : status->cpu_time_ns;
}

/* A thread's events start from zero, and what it ran since its last sample goes with it. */
void sampling_note_short_threads(const struct sampling *sampling,
                                 const struct status_record *status)
{
    const uint64_t whole = whole_count(sampling, status);
    if (whole == NOT_MEASURED || sampling->events.items->filtered ||
        (!sampling->sample_count && sampling->specs.items->is_hardware))
        return;
    const double period = sampling->sample_count
                              ? (double)sampling->period_sum / (double)sampling->sample_count
                              : (double)NS_PER_S / (double)sampling->frequency_hz;
    const double missing =
        (double)whole / period - (double)(sampling->sample_count + sampling->lost_count);
    const double missing_pct = 100 * missing * period / (double)whole;
    if (missing >= NOTABLE_UNSAMPLED_PERIODS && missing_pct >= NOTABLE_UNSAMPLED_PCT &&
        (double)sampling->exit_count >= missing / 2)
        session_note(sampling->session, "short-threads-unsampled",
                     "%.0f%% of the work has no samples, as %s threads and processes ended "
                     "before their next one was due. Raise -F, or sample CPUs with --cgroup or -a",
                     missing_pct, format_count(sampling->exit_count).text);
}
