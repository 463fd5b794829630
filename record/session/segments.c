#include "record/session/session_private.h"

#include "common/base/clock.h"
#include "common/cli/message.h"
#include "common/cli/units.h"
#include "common/symbols/elf_file.h"

#include <sys/utsname.h>

/* A flight recorder drops whole segments, so it holds up to this part more than was asked. */
#define FLIGHT_PARTS 4
#define SHORTEST_FLIGHT_SEGMENT_NS (500 * NS_PER_MS)
#define LONGEST_FLIGHT_SEGMENT_NS (60 * NS_PER_S)
#define SHORTEST_SEGMENT_NS (100 * NS_PER_MS)
#define FIRST_RETRY_NS (500 * NS_PER_MS)
#define LONGEST_RETRY_NS (10 * NS_PER_S)
#define HISTORY_LIMIT (4 * 1024 * 1024) /* ids: about 60 MB */
#define MODULES_A_CUT 512
#define CLOCK_STEP_NS NS_PER_S

static void choose_lengths(struct segments *segments, const struct record_options *options)
{
    const struct keep_limit keep = options->continuous.keep;
    const uint64_t part_ns = keep.time_ns ? keep.time_ns / FLIGHT_PARTS : LONGEST_FLIGHT_SEGMENT_NS;
    segments->length_ns =
        options->continuous.rotate_ns
            ?: MIN(MAX(part_ns, SHORTEST_FLIGHT_SEGMENT_NS), LONGEST_FLIGHT_SEGMENT_NS);
    segments->due_ns = segments->length_ns;
    const uint64_t largest_bytes =
        options->naming.size_limit_bytes / 8 * 7; /* the rest is for lines */
    const uint64_t parts = options->continuous.rotate_ns ? 2 : FLIGHT_PARTS;
    segments->limit_bytes =
        keep.size_bytes ? MIN(keep.size_bytes / parts, largest_bytes) : largest_bytes;
}

struct error *segments_open(struct session *session, uint64_t start_unix_ns)
{
    const struct record_options *options = session->options;
    struct segments *segments = &session->segments;
    own_process_keep_heap_small();
    *segments = (struct segments){.triggers = {options->continuous.triggers},
                                  .file = {OUTPUT_FILE_CLOSED},
                                  .origin_unix_ns = start_unix_ns};
    choose_lengths(segments, options);
    struct utsname system = {0};
    uname(&system);
    AUTO_FREE char *label = target_label(&session->target, &options->target);
    const struct archive_settings settings = {
        &options->continuous,
        {options->output, series_name_of(system.nodename, label)},
        options->naming.size_limit_bytes,
        options->quiet};
    TRY(archive_create(settings, &segments->archive));
    return archive_open_file(segments->archive, start_unix_ns, &segments->file);
}

void segments_deinit(struct segments *segments)
{
    if (!segments->archive)
        return;
    archive_destroy(TAKE(segments->archive)); /* whose thread may be reading the file */
    series_file_close(&segments->file);
    error_destroy(segments->failure);
    free(segments->gap_cause);
}

/* Unlike a note, it is told each time. */
static void note_gap(struct session *session, const char *cause)
{
    const uint64_t end_ns = session->segment_start_ns;
    const uint64_t gap_ns = end_ns - MIN(end_ns, session->segments.gap_start_ns);
    AUTO_FREE char *text = string_format("recording resumed after a gap of %s: %s",
                                         format_duration(gap_ns).text, cause);
    writer_add(session->writer, &note_schema, &(struct note_record){"recording-resumed", text});
    message("%s", text);
}

/* A spool fails some time after it took the chunk, and knows more of why than the writer. */
static struct error *with_failure_of_spool(struct session *session, struct error *error)
{
    struct segments *segments = &session->segments;
    uint64_t stored_clock_ns;
    struct error *failure =
        segments->spool ? spool_failure(segments->spool, &stored_clock_ns) : NULL;
    if (!failure)
        return error;
    error_destroy(error);
    segments->flushed_ns = session_time_ns(session, stored_clock_ns);
    return failure;
}

/* The first file, and each during a gap, is written directly until that has worked. */
static void leave_file_to_spool(struct session *session)
{
    struct segments *segments = &session->segments;
    const struct series *series = archive_series(segments->archive);
    if (series && session->live && !segments->spool &&
        (segments->spool = spool_start(series, &segments->file)))
        spool_serve(segments->spool, session->writer);
}

void segments_note_write(struct session *session, struct error *error)
{
    struct segments *segments = &session->segments;
    const uint64_t time_ns = session_time_ns(session, monotonic_ns());
    error = with_failure_of_spool(session, error);
    if (segments->failure) {
        error_destroy(error);
    } else if (error) {
        segments->failure = error;
        segments->retry_ns = MIN(MAX(2 * segments->retry_ns, FIRST_RETRY_NS), LONGEST_RETRY_NS);
        segments->due_ns = MIN(segments->due_ns, time_ns + segments->retry_ns);
        if (segments->gap_cause)
            return;
        segments->gap_cause = string_copy(error->message);
        segments->gap_start_ns = segments->flushed_ns;
        message("%s. Nothing is recorded until that is mended; finished files stay",
                error->message);
    } else {
        segments->flushed_ns = time_ns;
        segments->retry_ns = 0;
        AUTO_FREE char *cause = TAKE(segments->gap_cause);
        if (cause)
            note_gap(session, cause);
        leave_file_to_spool(session);
    }
}

static void hand_over(struct session *session, uint64_t time_ns, struct end_record end)
{
    struct segments *segments = &session->segments;
    archive_add(segments->archive,
                (struct cut_segment){builder_take_segment(session->builder), segments->file,
                                     time_ns - session->segment_start_ns, end,
                                     segments->failure != NULL, TAKE(segments->spool)});
    segments->file = (struct series_file){OUTPUT_FILE_CLOSED};
    error_destroy(TAKE(segments->failure));
}

/* One segment starts on the very nanosecond at which the last ended, unless the clock was set. */
static uint64_t unix_ns_at(struct session *session, uint64_t time_ns)
{
    struct segments *segments = &session->segments;
    const uint64_t origin_ns =
        clock_read_ns(CLOCK_REALTIME) - session_time_ns(session, monotonic_ns());
    if (MAX(origin_ns, segments->origin_unix_ns) - MIN(origin_ns, segments->origin_unix_ns) >
        CLOCK_STEP_NS)
        segments->origin_unix_ns = origin_ns;
    return segments->origin_unix_ns + time_ns;
}

/* A program that was replaced must not fill the disk for as long as we run. */
static void let_go_of_deleted_files(struct session *session)
{
    CLEANUP(id_map_deinit) struct id_map mapped = {0};
    tracker_list_mapped_modules(session->tracker, &mapped);
    const uint32_t count = builder_module_count(session->builder);
    for (uint32_t looked = 0; looked < MIN(count, MODULES_A_CUT); looked++) {
        const uint32_t id = 1 + session->segments.module_cursor++ % count;
        const struct elf_file *file = builder_module(session->builder, id)->file;
        if (file && !id_map_get(&mapped, id) &&
            builder_module_idle_segments(session->builder, id) > ARCHIVE_BACKLOG_LIMIT)
            elf_file_let_go_if_deleted(file);
    }
}

static struct error *open_next_file(struct segments *segments, uint64_t start_unix_ns)
{
    const struct series *series = archive_series(segments->archive);
    if (!series || segments->gap_cause)
        return archive_open_file(segments->archive, start_unix_ns, &segments->file);
    series_file_init(&segments->file, series, start_unix_ns);
    segments->spool = spool_start(series, &segments->file);
    return segments->spool ? NULL : series_file_make(&segments->file, series);
}

static void begin_segment(struct session *session, uint64_t time_ns)
{
    struct segments *segments = &session->segments;
    const uint64_t start_unix_ns = unix_ns_at(session, time_ns);
    struct error *error = open_next_file(segments, start_unix_ns);
    builder_begin_segment(session->builder, segments->file.output.fd, segments->file.path);
    if (segments->spool)
        spool_serve(segments->spool, session->writer);
    writer_set_origin(session->writer, time_ns);
    session->segment_start_ns = time_ns;
    session_write_header(session, start_unix_ns);
    session_restart_notes(session);
    collectors_begin_segment(session->collectors, time_ns);
    builder_forget_past(session->builder);
    segments->due_ns += segments->due_ns <= time_ns ? segments->length_ns : 0;
    if (segments->due_ns < time_ns + segments->length_ns / 2 || segments->gap_cause)
        segments->due_ns = time_ns + segments->length_ns;
    if (error)
        segments_note_write(session, error);
    else if (segments->spool)
        session_write(session); /* so that even a short file learns in time of a full disk */
}

/* The events stay on. What comes meanwhile waits in the rings, for the next segment. */
static void cut(struct session *session, enum end_reason reason)
{
    collectors_wind_down(session->collectors, true);
    session_read_status(session);
    const uint64_t clock_ns = monotonic_ns() - SETTLE_NS;
    const uint64_t time_ns = session_time_ns(session, clock_ns);
    hub_drain(session->hub, clock_ns);
    collectors_end_segment(session->collectors, time_ns);
    session_end_status(session, time_ns);
    session_write(session);
    hand_over(session, time_ns, (struct end_record){reason, NOT_MEASURED});
    begin_segment(session, time_ns);
    let_go_of_deleted_files(session);
}

static bool is_full(const struct session *session)
{
    return writer_written_bytes(session->writer) >= session->segments.limit_bytes ||
           builder_history_count(session->builder) >= HISTORY_LIMIT;
}

void segments_tick(struct session *session, uint64_t end_ns)
{
    struct segments *segments = &session->segments;
    const uint64_t time_ns = session_time_ns(session, monotonic_ns());
    if (archive_has_lost_stream(segments->archive))
        session_end(session, END_ERROR);
    if (session->ending || time_ns < session->segment_start_ns + SHORTEST_SEGMENT_NS ||
        time_ns + SHORTEST_SEGMENT_NS > end_ns || archive_is_behind(segments->archive))
        return;
    const char *cause = triggers_take(&segments->triggers, time_ns);
    if (cause) {
        session_inform(session, "triggered by %s", cause);
        AUTO_FREE char *text = string_format("this file was finished at the trigger %s", cause);
        writer_add(session->writer, &note_schema, &(struct note_record){"triggered", text});
        cut(session, END_TRIGGERED);
    } else if (time_ns >= segments->due_ns || (!segments->failure && is_full(session))) {
        cut(session, END_ROTATED);
    }
}

struct error *segments_finish(struct session *session, uint64_t time_ns, struct end_record end)
{
    struct segments *segments = &session->segments;
    AUTO_ERROR struct error *earlier = TAKE(segments->failure);
    hand_over(session, time_ns, end);
    AUTO_ERROR struct error *error = archive_finish(segments->archive, &segments->written_bytes);
    return earlier ? TAKE(earlier) : TAKE(error);
}
