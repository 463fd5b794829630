/* What the files of this directory share, and nothing outside them sees. */
#pragma once

#include "common/base/input_file.h"
#include "common/base/interner.h"
#include "common/format/reader.h"
#include "common/format/sum_records.h"
#include "common/profile/frame_index.h"
#include "common/profile/stack_ids.h"
#include "common/profile/sums.h"

#define INPUT_LIMIT 50000 /* segments, in all files */
#define EVENT_LIMIT 256   /* in one recording, and in all together */
#define PART_LIMIT 256    /* of one function */
#define INLINE_LIMIT 256  /* levels at one address */

#define SUMMED_STACK_LIMIT (UINT32_C(1) << 20) /* beyond which no sums are stored */

/* One input's event: what it is in the profile, and what a unit of its period weighs. */
struct input_event {
    uint32_t id; /* in the file */
    uint32_t event;
    enum event_role role;
    bool has_own_scope; /* its name has modifiers that override the header's */
    enum scope scope;   /* if it has */
    double weight_per_period;
    uint64_t period_sum;
    uint64_t idle_period_sum; /* the part of it that idle CPUs took; only for cycles */
    uint64_t largest_period;
    uint64_t samples;
    uint64_t last_ns;
};

struct input_source {
    struct input_file file;   /* the whole of it, which the profile owns */
    bool skips_symbol_search; /* as the places have just been searched */
    bool is_summed;           /* its frames, stacks and costs are those of its stored sums */
    bool skips_code;          /* and its functions get no parts */
    struct reader *reader;    /* it has been through the segment; later passes make their own */
    uint64_t malformed_records;

    /* From the file's ids to the profile's. */
    struct id_map modules;
    struct id_table threads, frames;
    struct bytes packed_frames; /* in place of those, where the stacks' ids are not kept */
    struct stack_ids stacks;    /* if they are kept; see load_stacks() */
    struct id_map event_slots;  /* index in `events`, plus one */
    VECTOR(struct input_event) events;
};

struct repeated_note {
    const char *message; /* the first */
    size_t warning;      /* its index, plus 1; or 0 */
    uint32_t first_input, last_input, input_count;
};

struct profile_state {
    struct arena arena;
    struct interner strings;
    VECTOR(struct input_file) files;
    size_t segments_seen;
    bool has_one_file; /* was opened for just that */
    struct interner note_keys;
    VECTOR(struct repeated_note) notes; /* by those keys' numbers, less 1 */
    /* What makes two things the same. The numbers of modules and files are their indexes. */
    struct interner module_keys, file_keys, function_keys, thread_keys;
    u32_vector keyed_functions;      /* the index of key N is at N - 1 */
    struct id_map unnamed_functions; /* by module */
    struct frame_index frame_index;
    u32_vector stack_index; /* a hash table of stacks by parent and frame; from the second input */
    bool makes_sums; /* so frames are merged as those are, and so are the stacks of the one input */
    struct interner summed_frames; /* for that: each as it is stored */
    struct stack_job *stack_job;   /* that is under way; or NULL */
    size_t kept_stack_ids;
    size_t settled_inputs;      /* so many have had their samples counted and summed */
    size_t unsettled_stack_ids; /* of the others */
    struct summing summing;     /* while appending */
    sample_sums sums;
};

/* Without any input. */
struct profile *profile_create(const struct profile_options *options);
/* A load test that is read beside a program's recording adds nothing to that one's times. */
bool input_is_aside(const struct profile *profile, const struct input *input);
/* Whether to look for names and lines that the input lacks. */
bool input_seeks_symbols(const struct profile *profile, const struct input *input);

/* Visits the stored sums of each of an input's events. Returns how many were malformed. */
typedef void sums_visitor(void *context, const struct input *input, const struct input_event *event,
                          const struct sums_record *record);
uint64_t input_each_sums(const struct profile *profile, const struct input *input,
                         sums_visitor *visit, void *context);
/* One of those, for a struct sum_adder. */
sums_visitor add_stored_sums;

/* Decodes a record while its input is being loaded, counting it if it is malformed. */
void *input_decode(struct input *input, const struct schema *schema, struct bytes payload,
                   struct arena *arena);
const struct input_event *input_find_event(const struct input *input, uint32_t id);

/* Records of one input, whose pages leave memory once they are read. */
struct input_pass {
    struct reader *reader;
    struct input_file pages;
};

/* For `turns`, see reader_create_pass(). */
void input_pass_init(struct input_pass *pass, const struct input *input, record_types types,
                     atomic_size_t *turns);
bool input_pass_next(struct input_pass *pass, struct record *record);
void input_pass_deinit(struct input_pass *pass);
#define AUTO_INPUT_PASS CLEANUP(input_pass_deinit)

/* The steps for each input. The first adds nothing to the profile if the segment has no record. */
MUST_CHECK struct error *load_facts(struct profile *profile, struct input *input);
MUST_CHECK struct error *load_frames(struct profile *profile, struct input *input);
/* It may go on in another thread. The profile has no stacks then, until await_stacks(). */
void load_stacks(struct profile *profile, struct input *input);
void await_stacks(struct profile *profile);
void load_note(struct profile *profile, const struct input *input, const struct note_record *note);

/* Counts and sums the samples of the inputs that were loaded since the last call. */
MUST_CHECK struct error *settle_inputs(struct profile *profile);
/* After that, later passes may have to look its stacks up again. */
void release_stack_ids(struct profile *profile, struct input *input);

/* What follows once for all that was appended together. */
MUST_CHECK struct error *check_stack_depth(const struct profile *profile);
MUST_CHECK struct error *take_census(struct profile *profile);
void count_repeated_notes(struct profile *profile);
void place_inputs(struct profile *profile);
