/*
 * The runs of a profile, each opened as if it had been recorded alone, and put to the same query.
 * So whatever can be measured of a recording can be measured of a run, and --time counts from each
 * run's own start.
 */
#pragma once

#include "common/render/document.h"
#include "common/view/measures.h"

enum run_choice {
    REPEATED_RUNS,   /* those of krecord --repeat; any other profile is one run */
    EVERY_RECORDING, /* also recordings that were made one by one; a rotated one is still one run */
};

struct runs {
    const struct query *whole;
    VECTOR(const struct query *) queries; /* at least one */
    bool are_repeated;
    size_t left_out_count; /* as they failed or were cut short, while others were not */

    VECTOR(struct queried_path) opened; /* private */
};

/* The query must outlive them. Initialises them even when it fails. */
MUST_CHECK struct error *runs_init(struct runs *runs, const struct query *whole,
                                   enum run_choice choice);
void runs_deinit(struct runs *runs);
#define AUTO_RUNS CLEANUP(runs_deinit)

/* Of those left out, and of runs of different commands. */
void runs_warn(const struct runs *runs, struct document *document);
/* How many of its inputs krecord --repeat made. */
size_t profile_repeat_count(const struct profile *profile);
/* The mean wall time of those that succeeded, without opening them; NOT_MEASURED unless several. */
uint64_t profile_mean_run_ns(const struct profile *profile);

/* What the launched command of one run used; NULL if that is not known. No filter applies to it. */
const struct command_usage *run_usage(const struct query *run);
/* Whether it launched a command and saw it end, so that its length is the command's. */
bool run_is_timed(const struct query *run);
/* Within --time, and without pauses. */
double run_wall_ns(const struct query *run);
/* Whether a filter asks for less than the whole of every process, at any time. */
bool run_is_narrowed(const struct query *run);
