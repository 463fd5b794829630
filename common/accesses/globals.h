/*
 * Names the global variables that were touched. Reading symbols and types takes too long for the
 * path of a sample, so addresses are only counted until the segment ends. A zeroed set is empty.
 */
#pragma once

#include "common/builder/builder.h"
#include "common/symbols/fields.h"

struct touched_module {
    struct id_map counts; /* by ELF virtual address, in this segment */
    struct binary *binary;
    struct symbol_table variables;
    struct field_reader *fields;
};

struct touched_globals {
    VECTOR(struct touched_module) by_module;
    struct search_places places;
};

void touched_globals_deinit(struct touched_globals *globals);
/* The module must have a file. */
void touched_globals_add(struct touched_globals *globals, struct code_place place);
/* Writes their names, and begins to count afresh. */
void touched_globals_write(struct touched_globals *globals, struct builder *builder);
