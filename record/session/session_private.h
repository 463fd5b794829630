/* The session, as the files of this folder share it. */
#pragma once

#include "common/base/interner.h"
#include "record/cost/estimate.h"
#include "record/live/live_code.h"
#include "record/output/output_file.h"
#include "record/session/collectors.h"
#include "record/session/cpu_time.h"
#include "record/session/runs.h"
#include "record/session/sample_time.h"
#include "record/session/sampling.h"
#include "record/session/segments.h"
#include "record/session/status_line.h"
#include "record/target/attach.h"

/* A record is stamped a moment before it is written. Waiting this long keeps such ones in order. */
#define SETTLE_NS (200 * NS_PER_US)

struct watch {
    int fd;
    void (*readable)(void *context);
    void *context;
};

struct sample_watch {
    cpu_sample_observer *observe;
    void *context;
};

/* Running totals. The record's list is the vector. */
struct status_reading {
    struct status_record record;
    event_total_vector totals;
};

struct watchers {
    uint64_t time_ns, cpu_time_ns; /* at the last look */
    uint64_t longest_wait_ns;      /* since then */
    bool saw_exit, was_populated;
};

struct following {
    uint64_t due_ns, awaited_until_ns;
    bool saw_exit;
};

struct cost_meter {
    struct cost_usage usage;
    struct prices prices; /* zero until they are measured */
    uint32_t attempt_count;
    bool knows_switches;
    bool spares_threads; /* they have no events */
    struct status_record last;
};

struct session {
    const struct record_options *options;
    collector_list *collectors;
    struct own_process own;

    struct target target;
    struct session_target shown_target;
    struct launch launch;
    struct run_state run;
    struct attachment attachment;

    struct output_file output; /* unless there are segments */
    struct segments segments;
    struct watchers watchers;
    struct following following;
    struct builder *builder;
    struct writer *writer; /* the builder's */
    struct live_code *live_code;
    struct tracker *tracker;
    struct roster *roster; /* or NULL */
    struct hub *hub;
    struct sampling sampling;
    struct sample_time sample_time;
    struct cpu_time cpu_time;
    struct cost_meter cost;

    VECTOR(bool) leaf_only; /* event N is at index N - 1 */
    VECTOR(struct watch) watches;
    VECTOR(struct sample_watch) sample_watches;
    struct status_reading status, status_before_segment;
    struct interner note_codes;       /* of those that the user was told */
    VECTOR(struct note_record) notes; /* of this segment; it owns their messages */
    size_t lasting_note_count;        /* those from before the start, which every segment has */
    size_t written_note_count;
    struct status_line status_line;
    bool status_hidden;

    uint64_t origin_clock_ns; /* in the future until the recording starts */
    uint64_t segment_start_ns;
    bool live; /* the events are on all targets, and a command has been let go */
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

/* Forgets the notes that were of the last segment alone. */
void session_restart_notes(struct session *session);

/* watchers.c */
MUST_CHECK struct error *watchers_start(struct session *session);
void watchers_tick(struct session *session, uint64_t time_ns);
void watchers_observe_status(struct session *session, const struct status_record *status);

/* follow.c */
bool session_follows(const struct session *session);
/* Before it is resolved. Gives up at a signal, or after the recording's duration. */
void session_await_target(struct session *session);
void session_follow(struct session *session, uint64_t clock_ns);

/* loop.c: delivers records until the session is ending. */
void session_run_loop(struct session *session);

/* signals.c: acts on all that have come, while recording. */
void session_handle_signals(struct session *session);
bool signal_asks_to_end(int number);
/* Takes the next one, once the recording is over. */
bool session_signal_ends_waiting(struct session *session);

/* status.c */
void session_write_status(struct session *session, uint64_t time_ns);
/* That, in two steps, for the end of a segment. Only the first may deliver records. */
void session_read_status(struct session *session);
void session_end_status(struct session *session, uint64_t time_ns);

/* cost.c: completes each status with the running totals of the cost, or zeros. */
void session_estimate_cost(struct session *session, struct status_record *now);

/* progress.c */
/* It replaces the last, unless that has been written out: then false. */
bool session_write_header(struct session *session, uint64_t start_unix_ns);
void session_show_status(struct session *session, uint64_t time_ns);
void session_print_last_line(struct session *session, uint64_t time_ns);
