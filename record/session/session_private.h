/* The session, as the files of this folder share it. */
#pragma once

#include "common/base/interner.h"
#include "record/live/live_code.h"
#include "record/session/collectors.h"
#include "record/session/cpu_time.h"
#include "record/session/output_file.h"
#include "record/session/sample_time.h"
#include "record/session/sampling.h"
#include "record/session/status_line.h"
#include "record/target/attach.h"

struct watch {
    int fd;
    void (*readable)(void *context);
    void *context;
};

struct sample_watch {
    cpu_sample_observer *observe;
    void *context;
};

struct session {
    const struct record_options *options;
    collector_list *collectors;
    struct own_process own;

    struct target target;
    struct session_target shown_target;
    struct launch launch;
    struct attachment attachment;

    struct output_file output;
    struct builder *builder;
    struct writer *writer; /* the builder's */
    struct live_code *live_code;
    struct tracker *tracker;
    struct roster *roster; /* or NULL */
    struct hub *hub;
    struct sampling sampling;
    struct sample_time sample_time;
    struct cpu_time cpu_time;

    VECTOR(bool) leaf_only; /* event N is at index N - 1 */
    VECTOR(struct watch) watches;
    VECTOR(struct sample_watch) sample_watches;
    struct interner note_texts;
    VECTOR(struct note_record) notes;
    size_t written_note_count;
    struct status_line status_line;
    bool status_hidden;

    uint64_t origin_clock_ns; /* in the future until the recording starts */
    uint64_t segment_start_ns;
    uint64_t longest_wait_ns; /* since the triggers last looked */
    bool live;                /* the events are on all targets, and a command has been let go */
    bool delayed;
    bool paused;  /* as asked for, whether or not there is a delay */
    bool enabled; /* what the events have been told */
    uint64_t paused_since_ns;
    uint64_t paused_ns; /* before that */

    bool ending;
    enum end_reason end_reason;
    bool interrupted_by_terminal;
    bool output_is_lost;
    struct error *failure; /* with END_ERROR */
};

/* Opens the set on the targets; or, before an attach, tries it. */
MUST_CHECK struct error *session_place_events(struct session *session, struct event_set *set);

/* The first reason counts. A failure takes the error over. */
void session_end(struct session *session, enum end_reason reason);
void session_fail(struct session *session, struct error *error);
/* Brings the events into line with `delayed` and `paused`. */
void session_switch_events(struct session *session);
/* Writes out what has been added, and ends the session if that fails. */
void session_write(struct session *session);

/* loop.c: delivers records until the session is ending. */
void session_run_loop(struct session *session);

/* signals.c: acts on all that have come, while recording. */
void session_handle_signals(struct session *session);
/* Takes the next one, once the recording is over. */
bool session_signal_ends_waiting(struct session *session);

/* progress.c */
void session_write_header(struct session *session, uint64_t start_unix_ns);
void session_write_status(struct session *session, uint64_t time_ns);
void session_show_status(struct session *session, uint64_t time_ns);
/* A message that -q leaves out. */
void session_inform(struct session *session, const char *format, ...) PRINTF_LIKE(2);
void session_print_last_line(struct session *session, uint64_t time_ns);
