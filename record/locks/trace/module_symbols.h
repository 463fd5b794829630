/* The symbols of the tracker's modules, each read when a wait's stack first needs it. */
#pragma once

#include "common/stacks/tracker.h"
#include "common/symbols/binary.h"

/* Set the tracker, and zero the rest. The names that it returns are good until the next call. */
struct module_symbols {
    struct tracker *tracker;
    struct search_places places;
    VECTOR(struct known_module {
        struct binary *binary;
        bool has_variables;
        bool has_condition_layout;
        uint32_t condition_words_offset;
        struct symbol_table variables;
    }) known;
    size_t held_bytes;
};

void module_symbols_deinit(struct module_symbols *symbols);

/* Or NULL. */
struct binary *module_symbols_binary(struct module_symbols *symbols, uint32_t id);
/* As spelled in the file; or NULL. */
const char *module_symbols_function(struct module_symbols *symbols, struct code_place place);
/* For a caller's frame: the function that its call instruction names; or NULL. */
const char *module_symbols_callee(struct module_symbols *symbols, struct code_place place);
const struct symbol *module_symbols_variable(struct module_symbols *symbols,
                                             struct code_place place);
/* See condition_layout.h. */
uint32_t module_symbols_condition_words_offset(struct module_symbols *symbols, uint32_t id);

/* For the address of a caller's frame: the function that it calls by address; or NULL. */
const struct symbol *binary_direct_callee(struct binary *binary, uint64_t address);
/* With whatever debug file anyone may read, since the target chose its name. */
struct binary *binary_of_target_file(struct search_places *places, const struct elf_file *file);
