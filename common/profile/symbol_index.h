/*
 * One input's functions, files and lines while it is being opened. Its records may come in any
 * order and replace one another, so they are all gathered before any goes into the profile.
 */
#pragma once

#include "common/profile/state.h"

struct pending_function {
    const struct function_record *record;
    struct function_source source;
    const struct code_record *code;
    uint32_t merged; /* its index in the profile; 0 until something needs it */
};

struct pending_file {
    const struct source_file_record *record;
    struct bytes text;
    uint32_t merged;
};

struct pending_frame {
    uint32_t function;
    const struct frame_lines *lines;
};

struct symbol_index {
    struct profile *profile;
    struct input *input;
    struct arena arena;
    /* The tables take the file's ids to the index in the vector, plus one. */
    struct id_table function_slots, file_slots, frame_slots;
    VECTOR(struct pending_function) functions;
    VECTOR(struct pending_file) files;
    VECTOR(struct pending_frame) frames;

    /* See merge_function(). */
    struct interner local_keys;
    u32_vector local_functions;
    struct id_map namesakes;
};

void symbol_index_deinit(struct symbol_index *index);
/* Gathers the symbol records of a whole pass. */
void symbol_index_read(struct symbol_index *index, struct reader *reader);

/* After that, and before they are merged. */
void symbol_index_make_room(struct symbol_index *index);

/* NULL if no record spoke of the frame. */
const struct pending_frame *symbol_index_frame(const struct symbol_index *index, uint32_t id);
/* These put it into the profile if it is not yet there, and return its index; 0 if undefined. */
uint32_t symbol_index_function(struct symbol_index *index, uint32_t id);
uint32_t symbol_index_file(struct symbol_index *index, uint32_t id);
/* Gives each function that some frame needed its clones, cold parts and code. */
void symbol_index_add_parts(struct symbol_index *index);
/* Before the second input is loaded: lets its functions find their like in the first. */
void index_first_functions(struct profile *profile);
