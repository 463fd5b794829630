/* krecord's own options. Those of locks, counters and the like belong to their collectors. */
#pragma once

#include "common/cli/options.h"
#include "common/naming/namer.h"
#include "record/continuous/options.h"
#include "record/target/target.h"

#include <time.h>

#define DEFAULT_OUTPUT "krecord.data"
#define DEFAULT_FREQUENCY_HZ 999
#define REPEAT_LIMIT 1000
#define SCOPE_PERMITTED ((enum scope)(SCOPE_KERNEL + 1))

enum runtimes {
    RUNTIMES_ALL,
    RUNTIMES_NONE,
    RUNTIMES_UNFOLDED
};

struct record_options {
    struct target_options target;

    const char *output;
    struct naming_options naming; /* with --max-size */
    struct continuous_options continuous;

    /* Zero where they were not given. */
    uint64_t duration_ns;
    uint64_t delay_ns;
    uint64_t start_unix_ns;
    bool paused;
    uint64_t repeat_count;

    string_vector events;
    uint64_t frequency_hz;
    uint64_t interval_ns;
    enum scope scope; /* or SCOPE_PERMITTED */
    enum call_graph call_graph;
    enum runtimes runtimes;
    bool wants_stacks; /* -g, which is the default anyway */

    string_vector load_tests;

    bool quiet;
    bool check;
    const char *listed_events, *self_test; /* or NULL */
};

#define RECORD_OPTION_GROUP_COUNT 6

/* Sets the defaults, and the groups that parse into the options. */
void record_options_init(struct record_options *options,
                         struct option_group groups[RECORD_OPTION_GROUP_COUNT]);
/* What cannot be seen from one option alone, and what follows from several. */
MUST_CHECK struct error *record_options_validate(struct record_options *options);

/* The next time after `now` that the local clock shows "HH:MM[:SS]"; a date may come first. */
MUST_CHECK struct error *parse_time_of_day(const char *text, time_t now, time_t *when);
