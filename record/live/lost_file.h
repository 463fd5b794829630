/* Identifies a mapped file that cannot be opened by what it is, from the process's own memory. */
#pragma once

#include "common/stacks/code_finder.h"
#include "common/symbols/elf_file.h"

/*
 * For the caller to destroy: another file of the same build that the process has open or was
 * started with, or else what can be rebuilt from memory. NULL if neither can be had.
 */
struct elf_file *lost_file_recover(const struct mapping_event *mapping, const char *path);
