/*
 * One or more recordings, opened: what they define, merged and numbered afresh, with the filter
 * applied. Samples and the other bulk records stay in the files; see passes.h and costs.h.
 *
 * Every id is an index into its vector and always valid. Index 0 is a real entry that stands for
 * "unknown" (for stacks: empty). Strings are never NULL unless said so, and live with the profile.
 */
#pragma once

#include "common/base/error.h"
#include "common/format/batches.h"
#include "common/format/records.h"
#include "common/format/symbol_records.h"

struct module {
    const char *name; /* the last part of the path */
    const char *path;
    const char *arch;
    enum module_kind kind;
    struct bytes build_id;
    const struct module_symbols_record *symbols; /* or NULL */
};

struct source_file {
    const char *path;  /* NULL in entry 0 */
    struct bytes hash; /* may be empty */
    struct bytes text; /* if it was embedded */
};

/* One symbol of a function: its body, a clone or a cold part, in one build of its module. */
struct function_part {
    const struct function_part *next;
    uint32_t module;
    const char *symbol;
    uint64_t start;
    uint64_t size;
    const struct code_record *code; /* or NULL; the ids in its rows are the profile's */
};

/* The same function in several builds of a module is one function. */
struct function {
    const char *name;
    uint32_t module;
    uint32_t file;
    uint32_t line;
    uint32_t flags;                    /* enum function_flag */
    const struct function_part *parts; /* NULL if it is only known as inlined */
};

/* Not code, but the roots "[truncated]" and "[damaged]". Their frames have the same numbers. */
enum {
    FUNCTION_UNKNOWN,
    FUNCTION_TRUNCATED,
    FUNCTION_DAMAGED,
    FUNCTION_FIRST_REAL
};

/* A frame at one level of inlining. */
struct location {
    uint32_t function;
    uint32_t file;
    uint32_t line; /* 0 if unknown */
    bool inlined;  /* into the next location of its frame */
};

struct frame {
    uint64_t address;
    uint32_t module;
    uint32_t first_location; /* the innermost; the last one is the symbol's own */
    uint32_t location_count; /* at least 1; exactly 1 under --no-inline */
};

/* Its parent has a lower index. STACK_EMPTY and STACK_TRUNCATED are as in the file. */
struct stack {
    uint32_t parent;
    uint32_t frame;
};
#define STACK_DAMAGED 2 /* the root of those whose definition was lost */

struct thread {
    uint32_t input;
    uint32_t pid;
    uint32_t tid;
    const char *name;
    const char *process;
    uint32_t first_of_process; /* the same for all the threads of one process */
    bool selected;             /* by --pid, --tid and --comm */
};

/* Events of one role or name are one event; clocks and cycles are all CPU time. */
struct event {
    const char *name;
    enum event_role role;
    uint64_t frequency_hz;
    uint64_t period;
    bool leaf_only;
    bool is_time;           /* the weights of its samples are nanoseconds of CPU time */
    uint64_t total;         /* as counted, scaled for multiplexing; or NOT_MEASURED */
    uint64_t sampled_total; /* the sum of its samples' periods */
    uint64_t largest_period;
    uint64_t samples;
};

/* What can be said of all the samples of the shown event, before any filter. */
struct sample_census {
    uint64_t samples;
    uint64_t truncated;
    uint64_t stitched;
    uint64_t unresolved; /* the sampled address has no name */
    uint64_t damaged;
};

struct input {
    const char *name;
    uint32_t index;
    uint32_t first_of_host; /* the same for all the inputs from one host */
    uint64_t size_bytes;
    const struct header_record *header;
    const struct status_record *status;
    const struct end_record *end; /* NULL if the recording is incomplete */
    uint64_t duration_ns;
    bool imported; /* from another profiler's file, which has no times, threads or CPUs */
    struct input_source *source; /* private */
};

struct warning {
    const char *code;
    const char *message;
};

/* Filters and places to look, as the command line gives them. A zeroed one selects everything. */
struct profile_options {
    u32_vector pids, tids, cpus;
    string_vector comms, modules;
    uint64_t from_ns, to_ns; /* to_ns 0 is the end */
    const char *focus, *ignore;
    bool no_inline;
    const char *event; /* the one to show; NULL for the first */
    string_vector symbol_paths;
    string_vector source_paths;
};

struct profile {
    const struct profile_options *options;
    VECTOR(struct input) inputs;
    VECTOR(struct module) modules;
    VECTOR(struct source_file) files;
    VECTOR(struct function) functions;
    VECTOR(struct location) locations;
    VECTOR(struct frame) frames;
    VECTOR(struct stack) stacks;
    VECTOR(struct thread) threads;
    VECTOR(struct event) events;
    uint32_t event;       /* the one shown; 0 if nothing was sampled */
    uint64_t duration_ns; /* of the longest input */
    struct sample_census census;
    VECTOR(struct warning) warnings; /* the recorder's notes, and what reading found */

    struct profile_state *state; /* private */
};

/* "-" is standard input. The options must outlive the profile. */
MUST_CHECK struct error *profile_open(const string_vector *paths,
                                      const struct profile_options *options,
                                      struct profile **profile);
void profile_destroy(struct profile *profile);
DEFINE_CLEANUP(struct profile, profile_destroy)

/* The message of the warning with this code, or NULL. It gives a view its reason for exit 3. */
const char *profile_note(const struct profile *profile, const char *code);

static inline const struct frame *stack_frame(const struct profile *profile, uint32_t stack)
{
    return &profile->frames.items[profile->stacks.items[stack].frame];
}

static inline const struct location *frame_innermost(const struct profile *profile,
                                                     const struct frame *frame)
{
    return &profile->locations.items[frame->first_location];
}

static inline const struct location *frame_outermost(const struct profile *profile,
                                                     const struct frame *frame)
{
    return frame_innermost(profile, frame) + frame->location_count - 1;
}

/* Replaces `locations` with those of the stack, root first. */
void stack_locations(const struct profile *profile, uint32_t stack, u32_vector *locations);
