/* Keeps the estimate of what the recording costs its targets, and warns when that is much. */
#include "record/session/session_private.h"

#include "common/base/clock.h"

/* A shorter run is not worth the measuring of prices. */
#define LEAST_ESTIMATED_NS (250 * NS_PER_MS)
/* Until then the start weighs too much; and a target that mostly sleeps has time to spare. */
#define LEAST_WARNED_NS (2 * NS_PER_S)
#define LEAST_WARNED_CPUS 0.1
#define PRICE_ATTEMPTS 3

void session_count_switches(struct session *session, uint64_t of_targets, uint64_t of_machine)
{
    if (of_targets == NOT_MEASURED || session->cost.spares_threads)
        return;
    /* Between two tasks that inherited the same events, the kernel just hands those over. */
    if (session->target.kind == TARGET_LAUNCHED && of_machine != NOT_MEASURED)
        of_targets = MIN(of_targets, of_machine - MIN(of_machine, of_targets));
    session->cost.usage.switches += of_targets;
    session->cost.knows_switches = true;
}

void session_count_syscalls(struct session *session, uint64_t count)
{
    session->cost.usage.syscalls += count;
}

void session_count_summed_stays(struct session *session, uint64_t count)
{
    session->cost.usage.summed_stays += count;
}

static struct cost_method method_of(const struct session *session)
{
    const struct sampled_event *event = session->sampling.events.items;
    return (struct cost_method){
        .samples_interrupt = event->spec->is_hardware || event->spec->role == EVENT_CLOCK,
        .samples_on_threads = !event->filtered && !session->target.cpu_site.whole_cpu,
        .has_bpf = session->roster,
        .frequency_hz = session->sampling.frequency_hz};
}

/* The recorder takes from the targets in proportion to their share of the machine. */
static void charge_recorder(struct session *session, const struct status_record *now)
{
    struct cost_meter *meter = &session->cost;
    const struct status_record *last = &meter->last;
    if (last->time_ns && now->time_ns > last->time_ns && now->cpu_time_ns > last->cpu_time_ns) {
        const double share = (double)(now->cpu_time_ns - last->cpu_time_ns) /
                             (double)(now->time_ns - last->time_ns) /
                             (double)session->target.online_cpus.count;
        meter->usage.recorder_ns +=
            (uint64_t)(MIN(share, 1) * (double)(now->recorder_cpu_ns - last->recorder_cpu_ns));
    }
    meter->last = *now;
}

static void warn_if_high(struct session *session, const struct cost_estimate *estimate,
                         const struct status_record *now)
{
    const double cpu_ns = (double)now->cpu_time_ns;
    const double pct = 100 * (double)estimate->total_ns / cpu_ns;
    if (pct <= NOTABLE_COST_PCT || now->cpu_time_ns < LEAST_WARNED_NS ||
        cpu_ns < LEAST_WARNED_CPUS * (double)(now->time_ns - now->paused_ns))
        return;
    AUTO_BUFFER struct buffer remedy = {0};
    estimate_remedy(estimate, method_of(session), now->cpu_time_ns, &remedy);
    session_note(session, "recording-costly",
                 "recording costs the target about %.0f%% of its CPU time. %s", MIN(pct, 100),
                 buffer_string(&remedy));
}

void session_estimate_cost(struct session *session, struct status_record *now)
{
    struct cost_meter *meter = &session->cost;
    now->cost_ns = now->call_cost_ns = 0;
    if (now->cpu_time_ns == NOT_MEASURED)
        return;
    charge_recorder(session, now);
    const struct cost_method method = method_of(session);
    if (now->cpu_time_ns < LEAST_ESTIMATED_NS ||
        (method.samples_on_threads && !meter->knows_switches))
        return;
    if (!meter->prices.interrupt_ns &&
        (meter->attempt_count++ >= PRICE_ATTEMPTS ||
         !prices_measure(session->sampling.scope != SCOPE_USER, &meter->prices)))
        return;
    hub_read_traffic(session->hub, meter->usage.traffic);
    meter->usage.watched_calls = hub_watched_calls(session->hub);
    const struct cost_estimate estimate = estimate_cost(&meter->usage, method, meter->prices);
    warn_if_high(session, &estimate, now);
    now->cost_ns = estimate.total_ns;
    now->call_cost_ns = estimate.parts_ns[COST_SWITCHES] + estimate.parts_ns[COST_EVENTS] +
                        estimate.parts_ns[COST_WATCHED_CALLS];
}
