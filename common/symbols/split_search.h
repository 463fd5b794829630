/*
 * Finds the split DWARF of a binary's units: in a package beside it or under --symbols, or in each
 * unit's own file, which need not lie where the compiler left it. The unit's id decides.
 */
#pragma once

#include "common/symbols/binary.h"
#include "common/symbols/split_file.h"

/* In the binary's log, and so in a recording, for a unit that was not found. */
#define SPLIT_DWARF_MISSING "this split DWARF file is missing"

/* Fill in the binary, and leave the rest zero. */
struct split_search {
    struct binary *binary;
    bool has_packages;
    VECTOR(struct split_file *) packages, files;
};

void split_search_deinit(struct split_search *search);

/* `path` is the file's as the unit gives it. The unit lives as long as the search. */
bool split_search_unit(struct split_search *search, const char *path, uint64_t unit_id,
                       struct split_unit *unit);
