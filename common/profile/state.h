/* What the files of this directory share, and nothing outside them sees. */
#pragma once

#include "common/base/input_file.h"
#include "common/base/interner.h"
#include "common/format/reader.h"
#include "common/profile/id_table.h"
#include "common/profile/profile.h"

#define EVENT_LIMIT 256  /* in one recording */
#define PART_LIMIT 256   /* of one function */
#define INLINE_LIMIT 256 /* levels at one address */

/* One input's event: what it is in the profile, and what a unit of its period weighs. */
struct input_event {
    uint32_t event;
    enum event_role role;
    double weight_per_period;
    uint64_t period_sum;
    uint64_t largest_period;
    uint64_t samples;
};

struct input_source {
    struct input_file file;
    struct reader *reader;
    uint64_t malformed_records;

    /* From the file's ids to the profile's. */
    struct id_map modules;
    struct id_table threads, frames;
    struct id_table stacks;    /* of several inputs, only one's is kept at a time */
    struct id_map event_slots; /* index in `events`, plus one */
    VECTOR(struct input_event) events;
};

enum stack_flag {
    STACK_IS_TRUNCATED = 1,
    STACK_IS_DAMAGED = 2,
    STACK_IS_FOCUSED = 4,
    STACK_IS_IGNORED = 8,
    STACK_INHERITED_FLAGS = 15,
    STACK_IS_UNRESOLVED = 16,
    STACK_IS_OUTSIDE_MODULES = 32,
};

struct profile_state {
    bool merging; /* there are several inputs */
    struct arena arena;
    struct interner strings;
    /* What makes two things the same. The numbers of modules and files are their indexes. */
    struct interner module_keys, file_keys, function_keys, frame_keys;
    u32_vector keyed_functions, keyed_frames; /* the index of key N is at N - 1 */
    struct id_map unnamed_functions;          /* by module */
    struct id_map stack_index;                /* by parent and frame; see intern_stack() */
    VECTOR(uint8_t) stack_flags;
    struct id_map selected_cpus;
    bool narrows;             /* see filter_narrows() */
    struct sample_sums *sums; /* NULL until they are made */
};

void profile_warn(struct profile *profile, const char *code, const char *format, ...)
    PRINTF_LIKE(3);
/* Decodes a record, counting it if it is malformed. */
void *input_decode(const struct input *input, const struct schema *schema, struct bytes payload,
                   struct arena *arena);
struct input_event *input_find_event(const struct input *input, uint32_t id);

/* The steps of opening, in order. The first three are for each input. */
MUST_CHECK struct error *load_facts(struct profile *profile, struct input *input);
MUST_CHECK struct error *load_frames(struct profile *profile, const struct input *input);
void load_stacks(struct profile *profile, const struct input *input);
MUST_CHECK struct error *prepare_filter(struct profile *profile);
MUST_CHECK struct error *take_census(struct profile *profile);

enum adding {
    ADD_CENSUS = 1, /* into the profile's census, and each input's events and duration */
    ADD_SUMS = 2,   /* into state->sums, which it creates */
};
void add_up_samples(struct profile *profile, uint32_t what);

/* Around a pass over an input that needs input_stack(). */
void input_begin_pass(const struct profile *profile, const struct input *input, record_types types);
void input_end_pass(const struct profile *profile, const struct input *input);
/* Between the two, in place of reader_next(): it lets go of the pages already read. */
bool input_next_record(const struct input *input, struct record *record);
