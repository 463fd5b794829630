/* One run of krecord, as its collectors see it. Times count from the start of the recording. */
#pragma once

#include "common/format/records.h"
#include "common/format/writer.h"
#include "common/stacks/tracker.h"
#include "record/bpf/roster.h"
#include "record/perf/events.h"

struct collector;
struct session;

/* What is being recorded. Known from the collectors' `create` on, but for a launched pid. */
struct session_target {
    enum target_kind kind;
    u32_vector pids; /* launched or attached; tracker_each_thread() also has their children */
    int cgroup_fd;   /* its directory, if the target is a cgroup */
    enum scope scope;
    enum call_graph call_graph;
    uint64_t frequency_hz;
    const u32_vector *cpus;  /* those that are recorded */
    bool some_cpus_only;     /* -C was given */
    bool starts_paused;      /* --paused was given */
    bool watches_waits;      /* a trigger does: see session_tell_wait() */
    bool reads_runtimes;     /* --runtimes none was not */
    bool shows_interpreters; /* --runtimes unfolded was */
    bool forgoes_samples;    /* see session_forgo_samples() */
};

const struct session_target *session_target(const struct session *session);
struct writer *session_writer(struct session *session);
struct tracker *session_tracker(struct session *session);
/* What another collector's `create` has made; or NULL. */
void *session_collector_state(struct session *session, const struct collector *collector);

/*
 * For `create`: the kernel's list of the targets, for BPF programs. The session owns it, and keeps
 * it up to date. An error says why there is none.
 */
MUST_CHECK struct error *session_roster(struct session *session, struct roster **roster);

/* Writes a record that every later segment repeats. It may hold no id of a thread or stack. */
void session_add_lasting(struct session *session, const struct schema *schema, const void *record);
/* Only in `begin_segment`: the new id for one of the segment that has ended. 0 stays 0. */
uint32_t session_carry_thread(struct session *session, uint32_t thread);
uint32_t session_carry_stack(struct session *session, uint32_t stack);
/* When the present segment began. The writer takes it off samples and TIME_FIELDs by itself. */
uint64_t session_segment_start_ns(const struct session *session);

/* The time in the recording of a reading of monotonic_ns(); 0 if that was before the start. */
uint64_t session_time_ns(const struct session *session, uint64_t clock_ns);
/* Also true until a delay has passed. */
bool session_paused(const struct session *session);

/* Tells the user now, and the readers later. Only a code's first note is kept. */
void session_note(struct session *session, const char *code, const char *format, ...)
    PRINTF_LIKE(3);
/* A message for now alone, which -q leaves out. */
void session_inform(struct session *session, const char *format, ...) PRINTF_LIKE(2);

/*
 * Opens the events on every target, present and future. The session enables, pauses and closes
 * them. After a refusal by the kernel, system_code has its errno, and nothing is left open.
 * Call it from `start` or `tick`. On attached targets, `start` only tries the events: all sets are
 * opened together once every collector has started.
 */
MUST_CHECK struct error *session_open_events(struct session *session,
                                             const struct event_request *request,
                                             struct event_set **set);

/* Defines a sampled event in the file, and returns the id that it chose. */
uint32_t session_define_event(struct session *session, struct event_record event);
/* Unwinds the sample and stores it under that event. Returns its stack. */
uint32_t session_store_sample(struct session *session, uint32_t event,
                              const struct perf_sample *sample);
/* The stack of one ELF virtual address, in a file that no target need have mapped. */
uint32_t session_stack_in_file(struct session *session, const char *path, uint64_t address,
                               uint64_t samples);

/* Also shows each sample of event 1 to a collector, with its registers, once it is stored. */
typedef void cpu_sample_observer(void *context, const struct perf_sample *sample, uint32_t stack);
void session_observe_samples(struct session *session, cpu_sample_observer *observe, void *context);
/* The CPU time that such a sample stands for. */
uint64_t session_sample_ns(struct session *session, const struct perf_sample *sample);

/*
 * From `start` on. The observer is called in its turn, just before the tracker hears that a thread
 * exits or a process execs.
 */
void session_observe_task_ends(struct session *session, task_end_observer *observe, void *context);
/* The same, just after it hears of a new thread or process. */
void session_observe_task_births(struct session *session, task_birth_observer *observe,
                                 void *context);
/* The same, just before it hears of a mapping, which may replace another library's code. */
void session_observe_mappings(struct session *session, mapping_observer *observe, void *context);

/* For `create`, where the command will run on a simulator: nothing is then sampled or timed. */
void session_forgo_samples(struct session *session);

/* For the estimate of the recording's cost: what has happened that left no record in the rings. */
void session_count_switches(struct session *session, uint64_t of_targets, uint64_t of_machine);
void session_count_syscalls(struct session *session, uint64_t count);
void session_count_summed_stays(struct session *session, uint64_t count);

/* For --trigger wait: a thread was held up for this long, or has been so far. */
void session_tell_wait(struct session *session, uint64_t wait_ns);
/* When that last fired; or 0. */
uint64_t session_wait_trigger_ns(const struct session *session);

/* Calls back from the loop whenever the descriptor, which stays the caller's, is readable. */
void session_watch(struct session *session, int fd, void (*readable)(void *context), void *context);

/* The next four are for such callbacks and for `tick`, but not for those that deliver records. */
/* The events have been switched when it returns. Tasks and mappings are followed all the same. */
void session_set_paused(struct session *session, bool paused);
/* Delivers all that is in the rings. */
void session_drain(struct session *session);
/* The same, and writes it out. */
void session_flush(struct session *session);
/* Ends the recording as its duration would. */
void session_stop(struct session *session);

/* Leaves standard error to the target, except for errors, notes and the last line. */
void session_hide_status(struct session *session);
