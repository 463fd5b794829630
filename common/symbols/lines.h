/* Source lines and inlined calls, from DWARF. Only the units that are asked about are read. */
#pragma once

#include "common/symbols/binary.h"

/* Strings live as long as the reader, and equal ones have the same address. */
struct source_function {
    const char *name; /* as its symbol would be demangled; NULL for the outermost level */
    const char *file; /* where it is defined; or NULL */
    uint32_t line;
};

struct source_level {
    struct source_function function;
    const char *file; /* or NULL */
    uint32_t line;    /* in all but the innermost level, that of the inlined call */
};

struct source_place {
    const struct source_level *levels; /* innermost first; good until the next call */
    size_t level_count;                /* 0 if nothing is known */
    uint64_t end;                      /* the answer holds up to this address */
    const char *producer;              /* the unit's compiler and flags; or NULL */
    const char *program;               /* in a language's main program, its name; else NULL */
    bool unoptimized;
};

struct line_reader;

/* NULL without usable DWARF. Whatever it misses, now or later, goes to the binary's log. */
struct line_reader *line_reader_create(struct binary *binary);
void line_reader_destroy(struct line_reader *reader);
DEFINE_CLEANUP(struct line_reader, line_reader_destroy)

struct source_place line_reader_at(struct line_reader *reader, uint64_t address);
/* libdw's handle, for what else the file tells. */
struct Dwarf *line_reader_dwarf(const struct line_reader *reader);
