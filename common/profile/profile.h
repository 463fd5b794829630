/*
 * One or more recordings, opened: what they define, merged and numbered afresh. Samples and the
 * other bulk records stay in the files (passes.h). Only appending changes a profile; to filter and
 * weigh it, ask a query (common/query).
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
    uint32_t flags; /* enum function_flag */
    enum language language;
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
    uint64_t address; /* means nothing in a MODULE_SYMBOLIC */
    uint32_t module;
    uint32_t first_location; /* the innermost; the last one is the symbol's own */
    uint32_t location_count; /* at least 1; exactly 1 as a query with --no-inline sees it */
};

/* Its parent has a lower index. STACK_EMPTY and STACK_TRUNCATED are as in the file. */
struct stack {
    uint32_t parent;
    uint32_t frame;
};
typedef VECTOR(struct stack) stack_vector;
#define STACK_DAMAGED 2 /* the root of those whose definition was lost */

/* A thread that runs through several inputs of one time axis is one thread. */
struct thread {
    uint32_t input; /* the first */
    uint32_t pid;
    uint32_t tid;
    const char *name;
    const char *process;
    uint32_t first_of_process; /* the same for all the threads of one process */
};

/* What can be said of all the samples of an event, before any filter. */
struct sample_census {
    uint64_t samples;
    uint64_t truncated;
    uint64_t stitched;
    uint64_t unresolved; /* the sampled address has no name */
    uint64_t damaged;
};

/* Events of one name and unit are one event; clocks and cycles are all CPU time. */
struct event {
    const char *name;
    const char *unit; /* of its periods; empty unless the file states it */
    enum event_role role;
    uint32_t flags; /* enum event_flag */
    uint64_t frequency_hz;
    uint64_t period;
    bool leaf_only;
    bool is_cpu_time;       /* the weights of its samples are nanoseconds of it */
    uint64_t total;         /* as counted, scaled for multiplexing; or NOT_MEASURED */
    uint64_t sampled_total; /* the sum of its samples' periods */
    uint64_t largest_period;
    struct sample_census census;
};

/*
 * One segment of a file. Each path that is opened is a time axis, on which its inputs lie as they
 * did on the wall clock. All axes begin at 0, so that separate runs can be laid over each other.
 */
struct input {
    const char *name;     /* of its file, for messages */
    const char *argument; /* the path that was given: that file, or its directory */
    uint32_t index;
    uint32_t axis;
    uint32_t first_of_host;   /* the same for all the inputs from one host */
    uint32_t first_of_source; /* and for those of them that have one target or command */
    uint64_t size_bytes;
    const struct header_record *header;
    const struct status_record *status;
    const struct end_record *end; /* NULL if the recording is incomplete */
    uint64_t offset_ns;           /* where on its axis it starts */
    uint64_t duration_ns;

    /* Private. */
    struct input_source *source;
    const struct stack_ids *stack_ids;
};

/* From the first time up to, but without, the second. */
struct time_window {
    uint64_t from_ns, to_ns;
};

static inline bool windows_meet(struct time_window a, struct time_window b)
{
    return a.from_ns < b.to_ns && b.from_ns < a.to_ns;
}

struct warning {
    const char *code;
    const char *message;
};
typedef VECTOR(struct warning) warning_vector;

struct profile_options {
    /* Where to look for what a recording lacks. */
    string_vector symbol_paths;
    string_vector source_paths;
    /*
     * Nothing will be asked but the unfiltered costs of functions and their calls. Inputs that have
     * stored sums then get no addresses, lines, code or costs by thread, and no pass over their
     * samples.
     */
    bool needs_only_calls;
};

struct profile {
    const struct profile_options *options;
    VECTOR(struct input) inputs;
    VECTOR(struct module) modules;
    VECTOR(struct source_file) files;
    VECTOR(struct function) functions;
    VECTOR(struct location) locations;
    VECTOR(struct frame) frames;
    stack_vector stacks;
    VECTOR(struct thread) threads;
    VECTOR(struct event) events;
    uint32_t axis_count;
    uint64_t duration_ns;          /* of the longest axis */
    struct time_window opened_for; /* see profile_open_within(); or empty */
    warning_vector warnings;       /* the recorder's notes, and what reading found */

    struct profile_state *state; /* private */
};

/* A path names a file or a directory; "-" is standard input. The options must outlive it. */
MUST_CHECK struct error *profile_open(const string_vector *paths,
                                      const struct profile_options *options,
                                      struct profile **profile);
/* The same, without those files of directories whose names put them outside a time on the clock. */
MUST_CHECK struct error *profile_open_within(const string_vector *paths,
                                             const struct profile_options *options,
                                             struct time_window window, struct profile **profile);
/* One input of another profile, which must outlive it, as if it had been a file of its own. */
MUST_CHECK struct error *profile_open_input(const struct profile *whole, const struct input *input,
                                            struct profile **profile);
void profile_destroy(struct profile *profile);
DEFINE_CLEANUP(struct profile, profile_destroy)

enum placing {
    ON_NEW_AXES, /* each path on its own, as when opening */
    ON_LAST_AXIS,
};

/*
 * Adds more. Ids stay what they were, but no query of the profile may still exist. After a failure
 * the profile can only be destroyed.
 */
MUST_CHECK struct error *profile_append(struct profile *profile, const string_vector *paths,
                                        enum placing placing);

/* While appending. A message that is already there is not added again. */
void profile_warn(struct profile *profile, const char *code, const char *format, ...)
    PRINTF_LIKE(3);
/* What to call it in a message: the first path that was given. */
const char *profile_name(const struct profile *profile);
/* Whether they differ only in modifiers that do not change what is counted, like ":ppp". */
bool event_names_agree(const char *a, const char *b);
/* The enum sample_lack that hold for every input. */
uint32_t profile_lacks(const struct profile *profile);
/* False if its inputs lack threads, and have no labels that could stand in for them. */
bool profile_tells_threads_apart(const struct profile *profile);
/* Whether its inputs are one recording, or parts of one: of one host, on one axis. */
bool profile_is_one_series(const struct profile *profile);
bool module_is_jvm(const struct module *module);
/* Whether any of its code is a JVM's own. */
bool profile_has_jvm(const struct profile *profile);
/* The message of the warning with this code, or NULL. It gives a view its reason for exit 3. */
const char *profile_note(const struct profile *profile, const char *code);

static inline bool input_is_converted(const struct input *input)
{
    return *input->header->converted_from;
}

/* Its user may have no other recorder, so a remedy names perf's option. */
bool input_is_from_perf(const struct input *input);

/* False for formats that hold only stacks: not how they were taken, what was lost or why it ended.
 */
bool input_tells_method(const struct input *input);

/* Whether its pid and tid mean anything. */
static inline bool thread_has_ids(const struct profile *profile, uint32_t thread)
{
    const struct input *input = &profile->inputs.items[profile->threads.items[thread].input];
    return thread && !(input->header->lacks & LACKS_THREADS);
}

/* From the time in one of its records to that on its axis. */
static inline uint64_t axis_time_ns(const struct input *input, uint64_t time_ns)
{
    return time_ns + MIN(input->offset_ns, UINT64_MAX - time_ns);
}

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
