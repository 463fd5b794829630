/* The running totals of a recording, and each segment's part of them. */
#include "record/session/session_private.h"

#include "common/base/clock.h"

static uint64_t paused_ns_at(const struct session *session, uint64_t time_ns)
{
    return session->paused_ns +
           (session->enabled ? 0 : time_ns - MIN(time_ns, session->paused_since_ns));
}

void session_read_status(struct session *session)
{
    const struct sampling *sampling = &session->sampling;
    struct status_record *status = &session->status.record;
    event_total_vector *totals = &session->status.totals;
    cpu_time_advance(&session->cpu_time, session->enabled);
    cpu_time_report(&session->cpu_time, status);
    totals->count = 0;
    sampling_read_totals(sampling, session->hub,
                         session->target.cpu_site.whole_cpu ? NOT_MEASURED : status->cpu_time_ns,
                         totals);
    status->totals.items = totals->items;
    status->totals.count = totals->count;
}

static uint64_t growth(uint64_t before, uint64_t now)
{
    return now == NOT_MEASURED || before == NOT_MEASURED ? now : now - MIN(now, before);
}

/* The session's totals run on, and a segment has only its own part of them. */
static void add_status(struct session *session, uint64_t time_ns)
{
    struct status_record *now = &session->status.record;
    now->time_ns = time_ns;
    now->lost_samples = session->sampling.lost_count;
    now->shed_samples = session->sampling.shed_count;
    now->throttled_ns = session->sampling.throttled_ns;
    now->paused_ns = paused_ns_at(session, time_ns);
    now->recorder_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    session_estimate_cost(session, now);

    const struct status_record *before = &session->status_before_segment.record;
    struct status_record own = *now;
    own.cpu_time_ns = growth(before->cpu_time_ns, now->cpu_time_ns);
    own.user_time_ns = before->user_time_ns == NOT_MEASURED
                           ? NOT_MEASURED
                           : growth(before->user_time_ns, now->user_time_ns);
    if (own.user_time_ns != NOT_MEASURED)
        own.user_time_ns = MIN(own.user_time_ns, own.cpu_time_ns);
    own.lost_samples -= before->lost_samples;
    own.shed_samples -= before->shed_samples;
    own.throttled_ns -= before->throttled_ns;
    own.paused_ns = growth(before->paused_ns, now->paused_ns);
    own.recorder_cpu_ns -= before->recorder_cpu_ns;
    own.call_cost_ns = growth(before->call_cost_ns, now->call_cost_ns);
    own.cost_ns = growth(before->cost_ns, now->cost_ns);
    AUTO_VECTOR event_total_vector totals = {0};
    for (size_t i = 0; i < now->totals.count; i++) {
        const struct event_total last =
            i < before->totals.count ? before->totals.items[i] : (struct event_total){0};
        const struct event_total *total = &now->totals.items[i];
        vector_push(&totals, (struct event_total){total->event, growth(last.count, total->count),
                                                  growth(last.enabled_ns, total->enabled_ns),
                                                  growth(last.running_ns, total->running_ns)});
    }
    own.totals.items = totals.items;
    writer_add(session->writer, &status_schema, &own);
    if (!session->target.cpu_site.whole_cpu) /* whose counts have the idle cycles in them */
        sample_time_update(&session->sample_time, &session->sampling, now);
}

static void note_short_threads(const struct session *session)
{
    if (!session->target.cpu_site.whole_cpu)
        sampling_note_short_threads(&session->sampling, &session->status.record);
}

void session_write_status(struct session *session, uint64_t time_ns)
{
    session_read_status(session);
    add_status(session, time_ns);
    if (session->ending)
        note_short_threads(session);
}

void session_end_status(struct session *session, uint64_t time_ns)
{
    add_status(session, time_ns);
    note_short_threads(session);
    const struct status_reading spare = session->status_before_segment;
    session->status_before_segment = session->status;
    session->status = spare;
}
