/*
 * Chrome trace JSON, for Perfetto: a track for each thread, with what it ran and what it waited
 * for. Waits are exact. Running is drawn from the samples, each standing for the time before it.
 */
#include "common/cli/units.h"
#include "common/gc/pauses.h"
#include "common/locks/functions.h"
#include "common/locks/wait_pass.h"
#include "common/profile/passes.h"
#include "common/query/stitched.h"
#include "common/render/escape.h"
#include "report/views/grouping.h"
#include "report/views/views.h"

#include <inttypes.h>

/* Viewers want one number for a process, and merged hosts may share pids. Linux's are below it. */
#define PIDS_PER_INPUT (UINT64_C(1) << 22)

struct trace_slice {
    uint64_t start_ns, end_ns;
    uint32_t thread;
    uint32_t stack;
    uint32_t lock;
    uint32_t waker_stack;
    enum wait_reason reason;
    bool is_wait;
    bool is_pause; /* of the whole process, so it has a track of its own */
};

struct trace {
    const struct profile *profile;
    struct output *output;
    struct lock_catalog catalog;
    VECTOR(struct trace_slice) slices;
    uint64_t unplaced_ns; /* short waits, which are stored without their times */
    bool has_events;
    struct arena scratch;
};

static void trace_deinit(struct trace *trace)
{
    lock_catalog_deinit(&trace->catalog);
    vector_deinit(&trace->slices);
    arena_deinit(&trace->scratch);
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    struct trace *trace = context;
    if (!sample->hidden)
        vector_push(&trace->slices, (struct trace_slice){
                                        sample->time_ns - MIN(sample->cost.weight, sample->time_ns),
                                        sample->time_ns, sample->thread, sample->stack});
}

static void add_waits(void *context, const struct seen_waits *waits)
{
    struct trace *trace = context;
    if (waits->selection != SELECTION_SHOWN)
        return;
    if (!waits->single) {
        trace->unplaced_ns += waits->times.wait_ns;
        return;
    }
    const struct wake *culprit = NULL;
    VECTOR_EACH (wake, &waits->single->wakes)
        if (!culprit || wake->blame_ns >= culprit->blame_ns)
            culprit = wake;
    vector_push(
        &trace->slices,
        (struct trace_slice){waits->start_ns, waits->start_ns + waits->times.wait_ns,
                             waits->key.thread, waits->key.stack, waits->key.lock,
                             culprit ? input_stack(waits->input, culprit->stack) : STACK_EMPTY,
                             waits->key.reason, true});
}

static int compare_slices(const void *left, const void *right)
{
    const struct trace_slice *a = left;
    const struct trace_slice *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                  : COMPARE(a->start_ns, b->start_ns);
}

/* Viewers drop slices that overlap. Waits keep their times, and samples give way or close up. */
static void remove_overlaps(struct trace *trace)
{
    vector_sort(&trace->slices, compare_slices);
    size_t kept = 0;
    VECTOR_EACH (next, &trace->slices) {
        struct trace_slice slice = *next;
        while (kept && slice.is_wait) {
            struct trace_slice *last = &trace->slices.items[kept - 1];
            if (last->thread != slice.thread || last->is_wait || last->end_ns <= slice.start_ns)
                break;
            last->end_ns = slice.start_ns;
            kept -= last->start_ns >= last->end_ns;
        }
        const struct trace_slice *last = kept ? &trace->slices.items[kept - 1] : NULL;
        if (last && last->thread == slice.thread) {
            const uint64_t jitter_ns = slice.is_wait ? 0 : (slice.end_ns - slice.start_ns) / 2;
            if (slice.start_ns < last->end_ns + jitter_ns)
                slice.start_ns = last->end_ns;
        }
        if (slice.start_ns < slice.end_ns)
            trace->slices.items[kept++] = slice;
    }
    trace->slices.count = kept;
}

/* Leaves the object open. */
static void begin_event(struct trace *trace, char phase, const struct trace_slice *on,
                        const char *name)
{
    const struct thread *thread = &trace->profile->threads.items[on->thread];
    const uint64_t tid = on->is_pause ? PIDS_PER_INPUT - 1 : thread->tid;
    const uint64_t base =
        trace->profile->threads.items[thread->first_of_process].input * PIDS_PER_INPUT;
    struct buffer *json = &trace->output->buffer;
    output_drain(trace->output);
    buffer_printf(json, "%s\n{\"ph\":\"%c\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"name\":",
                  trace->has_events ? "," : "", phase, base + thread->pid, base + tid);
    escape_json(json, name);
    trace->has_events = true;
}

static void begin_slice(struct trace *trace, const struct trace_slice *first,
                        const struct trace_slice *last, const char *category, const char *name)
{
    const uint64_t length_ns = last->end_ns - first->start_ns;
    begin_event(trace, 'X', first, name);
    buffer_printf(&trace->output->buffer,
                  ",\"cat\":\"%s\",\"ts\":%" PRIu64 ".%03" PRIu64 ",\"dur\":%" PRIu64 ".%03" PRIu64,
                  category, first->start_ns / NS_PER_US, first->start_ns % NS_PER_US,
                  length_ns / NS_PER_US, length_ns % NS_PER_US);
}

static void end_event(struct trace *trace, const struct table *arguments)
{
    if (arguments) {
        buffer_append_string(&trace->output->buffer, ",\"args\":");
        json_append_row(&trace->output->buffer, arguments, 0);
    }
    buffer_append_byte(&trace->output->buffer, '}');
    arena_reset(&trace->scratch);
}

struct name_arguments {
    const char *name;
};

static void write_name(struct trace *trace, const struct trace_slice *on, const char *of,
                       const char *name)
{
    static const struct column columns[] = {
        DATA_COLUMN(name_arguments, name, COLUMN_TEXT),
    };
    struct table *arguments = TABLE_CREATE(&trace->scratch, columns);
    TABLE_ADD(arguments, name_arguments, .name = name);
    begin_event(trace, 'M', on, of);
    end_event(trace, arguments);
}

static const char *describe_site(struct trace *trace, uint32_t stack)
{
    const struct profile *profile = trace->profile;
    const uint32_t index = site_of_stack(&trace->catalog.sites, stack);
    const struct location *site = &profile->locations.items[index];
    const char *place =
        source_place(&trace->scratch, profile->files.items[site->file].path, site->line);
    return index ? arena_format(&trace->scratch, "%s%s%s",
                                profile->functions.items[site->function].name, place ? " " : "",
                                place ? place : "")
                 : NULL;
}

struct wait_arguments {
    const char *reason;
    const char *lock;
    const char *site;
    const char *woken_by;
};

static void write_wait(struct trace *trace, const struct trace_slice *wait)
{
    const char *reason = wait_reason_name(wait->reason);
    const char *lock = wait->lock ? trace->catalog.locks.items[wait->lock].name : NULL;
    static const struct column columns[] = {
        DATA_COLUMN(wait_arguments, reason, COLUMN_TEXT),
        DATA_COLUMN(wait_arguments, lock, COLUMN_TEXT),
        DATA_COLUMN(wait_arguments, site, COLUMN_TEXT),
        DATA_COLUMN(wait_arguments, woken_by, COLUMN_TEXT),
    };
    struct table *arguments = TABLE_CREATE(&trace->scratch, columns);
    TABLE_ADD(arguments, wait_arguments, .reason = reason, .lock = lock,
              .site = describe_site(trace, wait->stack),
              .woken_by = describe_site(trace, wait->waker_stack));
    begin_slice(trace, wait, wait, "waiting",
                arena_format(&trace->scratch, "waiting: %s", lock ? lock : reason));
    end_event(trace, arguments);
}

static uint32_t function_of(const struct trace *trace, const struct trace_slice *slice)
{
    return frame_innermost(trace->profile, stack_frame(trace->profile, slice->stack))->function;
}

/* One slice for the unbroken run that starts here, and its functions under it. Returns its end. */
static const struct trace_slice *write_run(struct trace *trace, const struct trace_slice *first)
{
    const struct trace_slice *const limit = trace->slices.items + trace->slices.count;
    const struct trace_slice *end = first + 1;
    while (end < limit && !end->is_wait && end->thread == first->thread &&
           end->start_ns == end[-1].end_ns)
        end++;
    begin_slice(trace, first, end - 1, "running", "running");
    end_event(trace, NULL);
    for (const struct trace_slice *last = first; last < end; last++) {
        if (last + 1 < end && function_of(trace, last + 1) == function_of(trace, first))
            continue;
        begin_slice(trace, first, last, "function",
                    trace->profile->functions.items[function_of(trace, first)].name);
        end_event(trace, NULL);
        first = last + 1;
    }
    return end;
}

struct pause_arguments {
    const char *cause;
    struct number_cell count, before_bytes, after_bytes;
};

static void write_pauses(struct trace *trace, const struct query *query)
{
    static const struct column columns[] = {
        DATA_COLUMN(pause_arguments, cause, COLUMN_TEXT),
        DATA_COLUMN(pause_arguments, count, COLUMN_COUNT),
        DATA_COLUMN(pause_arguments, before_bytes, COLUMN_SIZE),
        DATA_COLUMN(pause_arguments, after_bytes, COLUMN_SIZE),
    };
    AUTO_GC_PAUSES struct gc_pauses pauses;
    error_destroy(gc_pauses_init(&pauses, query));
    AUTO_FREE uint64_t *ends_ns = NEW_ARRAY(uint64_t, pauses.processes.count);
    VECTOR_EACH (seen, &pauses.list) {
        const struct gc_pause *pause = &seen->pause;
        const uint64_t start_ns = MAX(pause->time_ns, ends_ns[seen->process]);
        const struct trace_slice slice = {start_ns, start_ns + pause->pause_ns, seen->thread,
                                          .is_pause = true};
        if (!ends_ns[seen->process])
            write_name(trace, &slice, "thread_name", "GC pauses");
        ends_ns[seen->process] = slice.end_ns;
        struct table *arguments = TABLE_CREATE(&trace->scratch, columns);
        TABLE_ADD(arguments, pause_arguments, *pause->cause ? pause->cause : NULL,
                  number_cell(pause->count), number_cell(pause->before_bytes),
                  number_cell(pause->after_bytes));
        begin_slice(trace, &slice, &slice, "gc", pause->collector);
        end_event(trace, arguments);
    }
}

static void write_events(struct trace *trace, const struct query *query, double stitched_share_pct)
{
    const struct trace_slice *const limit = trace->slices.items + trace->slices.count;
    uint32_t named = UINT32_MAX;
    buffer_append_string(&trace->output->buffer, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
    for (const struct trace_slice *slice = trace->slices.items; slice < limit;) {
        if (slice->thread != named) {
            named = slice->thread;
            write_name(trace, slice, "process_name", trace->profile->threads.items[named].process);
            write_name(trace, slice, "thread_name", trace->profile->threads.items[named].name);
        }
        if (slice->is_wait)
            write_wait(trace, slice++);
        else
            slice = write_run(trace, slice);
    }
    write_pauses(trace, query);
    buffer_printf(&trace->output->buffer, "\n],\"otherData\":{\"stitched_pct\":%.2f}}\n",
                  stitched_share_pct);
}

static struct error *write_trace(const struct view_request *request, struct document *document,
                                 struct output *output)
{
    const struct profile *profile = request->profile;
    const struct query *query = request->query;
    TRY(query_need(query, LACKS_TIMES, "a trace"));
    TRY(query_need(query, LACKS_THREADS, "a trace"));
    if (!profile->duration_ns)
        return error_no_data("the recording has no times. Record with krecord itself");
    CLEANUP(trace_deinit) struct trace trace = {profile, output};
    AUTO_ERROR struct error *no_waits = lock_catalog_init(&trace.catalog, query);
    if (no_waits)
        document_warn(document, "no-waits",
                      "the trace shows running only. For waits, record with %s",
                      input_is_from_perf(profile->inputs.items) ? "'perf record --switch-events'"
                                                                : "--locks");
    else
        wait_pass(&trace.catalog, &(struct wait_visitor){.waits = add_waits}, &trace);
    if (query->sampled->is_cpu_time)
        query_each_sample(query, query->event, add_sample, &trace);
    else if (query->event && !trace.slices.count)
        return error_no_data("samples of %s do not show when threads ran. Record without -e",
                             profile->events.items[query->event].name);
    if (!trace.slices.count)
        return explain_no_samples(query);
    if (trace.unplaced_ns)
        document_warn(document, "short-waits",
                      "%s of short waits are stored without their times, and are not in the trace; "
                      "'kreport waits' has them",
                      format_duration(trace.unplaced_ns).text);
    remove_overlaps(&trace);
    write_events(&trace, query, stitched_pct(query, query->sampled));
    return NULL;
}

const struct view trace_view = {
    .name = "trace",
    .summary = "Chrome trace JSON of threads running and waiting, for Perfetto",
    .write = write_trace,
};
