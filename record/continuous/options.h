/* The options for recording a long time. */
#pragma once

#include "common/cli/options.h"

enum trigger_kind {
    TRIGGER_CPU,  /* in percent of one CPU */
    TRIGGER_WAIT, /* in nanoseconds */
    TRIGGER_RSS,  /* in bytes */
    TRIGGER_EXIT,
    TRIGGER_KIND_COUNT
};

struct trigger_option {
    const char *text; /* NULL unless it was given */
    double threshold;
};

/* Zero where they were not given. */
struct continuous_options {
    uint64_t rotate_ns;
    struct keep_limit {
        uint64_t time_ns;
        uint64_t size_bytes;
    } keep;
    struct trigger_option triggers[TRIGGER_KIND_COUNT];
    const char *on_file;
};

extern const struct option_spec continuous_option_specs[];

MUST_CHECK struct error *continuous_options_validate(const struct continuous_options *options,
                                                     const char *output);

/* Whether the recording is cut into segments: files that rotate, or a flight recorder's. */
static inline bool is_continuous(const struct continuous_options *options)
{
    return options->rotate_ns || options->keep.time_ns || options->keep.size_bytes;
}
