/*
 * One build of a program or library: its files, and the function at each address. The tables are
 * read at first need. For one thread.
 */
#pragma once

#include "common/symbols/file_search.h"
#include "common/symbols/symbol_table.h"

struct binary {
    struct file_request request;
    struct search_places *places;
    const struct elf_file *code;  /* has the machine code; or NULL */
    const struct elf_file *debug; /* has DWARF, or else the best symbols; may be `code` or NULL */
    const char *names_from;       /* in words; NULL until read, or if there are none */
    struct search_log log;

    /* Private. */
    struct elf_file *found_code, *found_debug;
    bool has_symbols, has_ranges;
    struct symbol_table functions, slots, ranges;
};

/*
 * Searches for the debug file, and with WANT_CODE also for a binary that the request lacks. What
 * the arguments point to must outlive it.
 */
struct binary *binary_create(struct search_places *places, const struct file_request *request);
void binary_destroy(struct binary *binary);
DEFINE_CLEANUP(struct binary, binary_destroy)

/*
 * The function that holds the address, never a neighbour. Without a symbol it has no name, and its
 * extent comes from the unwind tables, or is the gap between known functions.
 */
struct symbol binary_function_at(struct binary *binary, uint64_t address);
/* The finished table of named functions. It and its names last until binary_forget(). */
struct symbol_table *binary_functions(struct binary *binary);
/* False unless exactly one function is spelled so. */
bool binary_find_symbol(struct binary *binary, const char *name, uint64_t *address);
/* The name of the function whose address the loader puts in this GOT slot; or NULL. */
const char *binary_slot_name(struct binary *binary, uint64_t address);

size_t binary_memory_bytes(const struct binary *binary);
/* Gives that memory back. */
void binary_forget(struct binary *binary);

/* Fills and finishes an empty table with the variables; symbol_table_at() then finds one. */
void binary_read_variables(struct binary *binary, struct symbol_table *variables);
