/* Symbols sorted by address, with one name for each address. A zeroed table is empty. */
#pragma once

#include "common/base/arena.h"
#include "common/base/id_map.h"
#include "common/base/vector.h"

/* Among aliases, each of these counts against a name more than all those before it. */
enum symbol_flag {
    SYMBOL_WEAK = 1,
    SYMBOL_LOCAL = 2,
    SYMBOL_OLD_VERSION = 4,
    SYMBOL_UNSIZED = 8, /* a label: its size only says where its section ends */
    SYMBOL_PLT = 16,    /* the name is that of the function it leads to */
};

struct symbol {
    uint64_t start;
    uint64_t size;
    const char *name; /* as spelled; NULL for code that has none */
    uint32_t group;   /* its source file or kernel module, as an index of `groups` plus 1; or 0 */
    uint32_t flags;
};

struct symbol_table {
    VECTOR(struct symbol) symbols;
    VECTOR(struct symbol) aliases; /* those that lost their address to another, in order */
    bool keeps_aliases, has_fortran;
    string_vector groups;
    struct arena names;
    size_t name_bytes;
    struct id_map by_origin; /* built at first need */
};

void symbol_table_deinit(struct symbol_table *table);
#define AUTO_SYMBOL_TABLE CLEANUP(symbol_table_deinit)

/* A copy, with a NUL added, that lives as long as the table. */
const char *symbol_table_keep(struct symbol_table *table, const void *text, size_t size);
/* Sorts, and keeps the most public of each set of aliases. Call it after adding symbols. */
void symbol_table_finish(struct symbol_table *table);
size_t symbol_table_bytes(const struct symbol_table *table);

/* How many symbols start at or below the address. */
size_t symbol_table_rank(const struct symbol_table *table, uint64_t address);
/* The symbol whose extent holds the address; or NULL. */
const struct symbol *symbol_table_at(const struct symbol_table *table, uint64_t address);
/* The function that a cold part or a clone was made from. Any other symbol is its own whole. */
const struct symbol *symbol_table_whole(struct symbol_table *table, const struct symbol *part);

static inline const char *symbol_group(const struct symbol_table *table,
                                       const struct symbol *symbol)
{
    return symbol->group ? table->groups.items[symbol->group - 1] : NULL;
}
