/*
 * A collector adds one kind of data to a recording: locks, counters, the system's state. It has
 * its own options and records, and reaches the targets through session.h. Every function is
 * optional but `create`, and all run on the recorder's main thread.
 */
#pragma once

#include "common/cli/options.h"
#include "record/session/session.h"
#include "record/target/launch.h"

/* A line of `krecord --check`. */
struct capability {
    const char *name;
    bool available;
    const char *detail; /* what there is; or the cause and the remedy */
};
typedef void capability_visitor(void *context, const struct capability *capability);

struct collector {
    const char *title; /* of its options in the help */
    const struct option_spec *options;
    size_t options_size;
    const void *option_defaults; /* or NULL for zeros */

    /* Before the output is opened or anything runs. Leaves *state NULL if it was not asked for. */
    struct error *(*create)(struct session *session, const void *options, void **state);
    struct error *(*prepare_launch)(void *state, struct launch_plan *plan);
    /* Opens its events. The writer is ready; a launched command exists, and waits before exec. */
    struct error *(*start)(void *state);
    /* About every 100 ms. Every event from before time_ns has been delivered. */
    void (*tick)(void *state, uint64_t time_ns);
    /* The time of a pause, the end or a cut is about to be fixed. Only at a cut do events go on. */
    void (*wind_down)(void *state, bool events_go_on);
    /* The recording was paused or resumed. The session has already switched the events. */
    void (*pause)(void *state, bool paused, uint64_t time_ns);
    /*
     * With --rotate or --keep the recording is cut into segments, each of which must stand alone.
     * Events go on, and so does time. This writes all that is pending, as `finish` would; every
     * event from before time_ns has been delivered.
     */
    void (*end_segment)(void *state, uint64_t time_ns);
    /*
     * Follows at once. The ids of threads and stacks are now void: drop those that are only cached,
     * and put the others through session_carry_thread() and session_carry_stack(). Running totals
     * start again, and definitions that are not session_add_lasting() must be written again.
     */
    void (*begin_segment)(void *state, uint64_t time_ns);
    /* The target's pids or cgroup have changed, as after a restart. Events are already on them. */
    void (*retarget)(void *state);
    /* After the last event was delivered, while counters can still be read and targets may live. */
    void (*finish)(void *state, uint64_t time_ns);
    /* Whether or not it was started. The file is closed by then, and the last line printed. */
    void (*destroy)(void *state);

    void (*check)(capability_visitor *visit, void *context);
};
