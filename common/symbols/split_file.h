/* A file of split DWARF: one compilation's .dwo, or a .dwp package of many. */
#pragma once

#include "common/symbols/elf_file.h"
#include "common/symbols/split_ranges.h"

/* The sections of which each unit in a package has a part of its own. */
enum split_section {
    SPLIT_INFO,
    SPLIT_ABBREVIATIONS,
    SPLIT_STRING_OFFSETS,
    SPLIT_RANGE_LISTS,
    SPLIT_SECTION_COUNT,
};

/* Narrows the whole sections to one unit's parts. False if the index does not have that unit. */
bool package_index_find(struct bytes index, uint64_t unit_id,
                        struct bytes parts[SPLIT_SECTION_COUNT]);

struct split_file;

/* It does not need the file afterwards. */
MUST_CHECK struct error *split_file_create(const struct elf_file *file, struct split_file **split);
void split_file_destroy(struct split_file *split);

struct split_unit {
    Dwarf_Die die;
    struct bytes info, range_lists;
};

/* The unit lives as long as the file. */
bool split_file_unit(struct split_file *split, uint64_t unit_id, struct split_unit *unit);
