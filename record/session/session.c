#include "record/session/session_private.h"

#include "common/base/clock.h"
#include "common/cli/message.h"

#include <errno.h>

const struct session_target *session_target(const struct session *session)
{
    return &session->shown_target;
}

struct writer *session_writer(struct session *session)
{
    return session->writer;
}

void *session_collector_state(struct session *session, const struct collector *collector)
{
    VECTOR_EACH (slot, session->collectors)
        if (slot->collector == collector)
            return slot->state;
    return NULL;
}

struct tracker *session_tracker(struct session *session)
{
    return session->tracker;
}

void session_add_lasting(struct session *session, const struct schema *schema, const void *record)
{
    builder_add_lasting(session->builder, schema, record);
}

uint32_t session_carry_thread(struct session *session, uint32_t thread)
{
    return tracker_carry_thread(session->tracker, thread);
}

uint32_t session_carry_stack(struct session *session, uint32_t stack)
{
    return tracker_carry_stack(session->tracker, stack);
}

uint64_t session_segment_start_ns(const struct session *session)
{
    return session->segment_start_ns;
}

struct error *session_roster(struct session *session, struct roster **roster)
{
    if (!session->roster)
        TRY(roster_create(&session->roster));
    *roster = session->roster;
    return NULL;
}

uint64_t session_time_ns(const struct session *session, uint64_t clock_ns)
{
    return clock_ns - MIN(clock_ns, session->origin_clock_ns);
}

bool session_paused(const struct session *session)
{
    return session->paused || session->delayed;
}

void session_hide_status(struct session *session)
{
    session->status_hidden = true;
}

void session_note(struct session *session, const char *code, const char *format, ...)
{
    const size_t told_count = session->note_codes.keys.count;
    code = interner_string(&session->note_codes, code);
    VECTOR_EACH (note, &session->notes)
        if (note->code == code)
            return;
    va_list arguments;
    va_start(arguments, format);
    const char *text = string_vformat(format, arguments);
    va_end(arguments);
    vector_push(&session->notes, (struct note_record){code, text});
    if (!session->live)
        session->lasting_note_count = session->notes.count;
    if (session->note_codes.keys.count == told_count)
        return;
    status_line_clear(&session->status_line);
    message("%s", text);
}

void session_restart_notes(struct session *session)
{
    while (session->notes.count > session->lasting_note_count)
        free((void *)session->notes.items[--session->notes.count].message);
    session->written_note_count = 0;
}

static void list_thread(void *context, uint32_t pid, uint32_t tid)
{
    vector_push((u64_vector *)context, key_pair(pid, tid));
}

static struct error *open_on_known_threads(struct session *session, struct event_set *set)
{
    AUTO_VECTOR u64_vector threads = {0};
    tracker_each_thread(session->tracker, list_thread, &threads);
    VECTOR_EACH (thread, &threads) {
        const struct event_site site = {.pid = (uint32_t)(*thread >> 32), .tid = (uint32_t)*thread};
        AUTO_ERROR struct error *error = hub_open_set(set, site);
        if (error && error->system_code != ESRCH)
            return TAKE(error);
    }
    return NULL;
}

struct error *session_place_events(struct session *session, struct event_set *set)
{
    if (session->target.cpu_site.whole_cpu)
        return hub_open_set(set, session->target.cpu_site);
    if (session->live)
        return open_on_known_threads(session, set);
    if (session->target.kind == TARGET_ATTACHED)
        return attachment_try_set(&session->attachment, set);
    const uint32_t pid = (uint32_t)session->launch.pid;
    return hub_open_set(set, (struct event_site){.pid = pid, .tid = pid});
}

struct error *session_open_events(struct session *session, const struct event_request *request,
                                  struct event_set **set)
{
    struct event_set *added = NULL;
    TRY(hub_add_set(session->hub, request, &added));
    TRY(request->filtered_in_kernel ? hub_open_set(added, (struct event_site){.whole_cpu = true})
                                    : session_place_events(session, added));
    if (set)
        *set = added;
    return NULL;
}

uint32_t session_define_event(struct session *session, struct event_record event)
{
    vector_push(&session->leaf_only, event.leaf_only);
    return builder_add_event(session->builder, event);
}

uint32_t session_stack_in_file(struct session *session, const char *path, uint64_t address,
                               uint64_t samples)
{
    struct captured_frame frame = {
        .place = {live_code_module_of_path(session->live_code, path), address}};
    const struct captured_stack stack = {.frames = {&frame, 1}};
    return builder_stack(session->builder, &stack, samples);
}

uint32_t session_store_sample(struct session *session, uint32_t event,
                              const struct perf_sample *sample)
{
    const struct raw_stack *raw = &sample->stack;
    const uint32_t thread = tracker_thread(session->tracker, raw->pid, raw->tid);
    const struct stack_result result =
        session->leaf_only.items[event - 1]
            ? (struct stack_result){.stack = tracker_leaf(session->tracker, raw)}
            : tracker_stack(session->tracker, raw);
    writer_add_sample(session->writer, &(struct sample){.time_ns = sample->time_ns,
                                                        .period = sample->period,
                                                        .event = event,
                                                        .thread = thread,
                                                        .cpu = sample->cpu,
                                                        .stack = result.stack,
                                                        .stitched = result.stitched});
    if (event == 1)
        VECTOR_EACH (watch, &session->sample_watches)
            watch->observe(watch->context, sample, result.stack);
    return result.stack;
}

void session_observe_samples(struct session *session, cpu_sample_observer *observe, void *context)
{
    vector_push(&session->sample_watches, (struct sample_watch){observe, context});
}

uint64_t session_sample_ns(struct session *session, const struct perf_sample *sample)
{
    return sample_time_ns(&session->sample_time, &session->sampling, sample->period);
}

void session_observe_task_ends(struct session *session, task_end_observer *observe, void *context)
{
    hub_observe_task_ends(session->hub, observe, context);
}

void session_observe_task_births(struct session *session, task_birth_observer *observe,
                                 void *context)
{
    hub_observe_task_births(session->hub, observe, context);
}

void session_observe_mappings(struct session *session, mapping_observer *observe, void *context)
{
    hub_observe_mappings(session->hub, observe, context);
}

void session_forgo_samples(struct session *session)
{
    session->shown_target.forgoes_samples = true;
}

void session_tell_wait(struct session *session, uint64_t wait_ns)
{
    session->watchers.longest_wait_ns = MAX(session->watchers.longest_wait_ns, wait_ns);
}

uint64_t session_wait_trigger_ns(const struct session *session)
{
    const struct trigger_state *state = &session->segments.triggers.states[TRIGGER_WAIT];
    return state->rest_end_ns - state->rest_ns;
}

void session_watch(struct session *session, int fd, void (*readable)(void *context), void *context)
{
    vector_push(&session->watches, (struct watch){fd, readable, context});
}

/* Collectors hear of a pause after the last record before it, and of a resumption before the first.
 */
void session_switch_events(struct session *session)
{
    const bool enable = !session_paused(session);
    if (enable == session->enabled || !session->live)
        return;
    session->enabled = enable;
    if (!enable) {
        collectors_wind_down(session->collectors, false);
        hub_set_enabled(session->hub, false);
    }
    const uint64_t clock_ns = monotonic_ns();
    const uint64_t time_ns = session_time_ns(session, clock_ns);
    hub_drain(session->hub, clock_ns);
    cpu_time_advance(&session->cpu_time, !enable);
    collectors_pause(session->collectors, !enable, time_ns);
    if (enable) {
        hub_set_enabled(session->hub, true);
        session->paused_ns += time_ns - session->paused_since_ns;
    } else {
        session->paused_since_ns = time_ns;
    }
}

void session_set_paused(struct session *session, bool paused)
{
    session->paused = paused;
    session_switch_events(session);
}

void session_end(struct session *session, enum end_reason reason)
{
    if (!session->ending)
        session->end_reason = reason;
    session->ending = true;
}

void session_stop(struct session *session)
{
    session_end(session, END_DURATION);
}

void session_fail(struct session *session, struct error *error)
{
    session_end(session, END_ERROR);
    if (session->failure)
        error_destroy(error);
    else
        session->failure = error;
}

void session_write(struct session *session)
{
    while (session->written_note_count < session->notes.count)
        writer_add(session->writer, &note_schema,
                   &session->notes.items[session->written_note_count++]);
    struct error *error = writer_flush(session->writer);
    if (session->segments.archive)
        segments_note_write(session, error);
    else if (error)
        session_fail(session, error);
}

void session_drain(struct session *session)
{
    hub_drain(session->hub, monotonic_ns());
}

void session_flush(struct session *session)
{
    const uint64_t clock_ns = monotonic_ns();
    hub_drain(session->hub, clock_ns);
    session_write_status(session, session_time_ns(session, clock_ns));
    builder_flush_names(session->builder);
    session_write(session);
}
