/*
 * Finds the file behind a mapping of a gperftools profile. The profile has no build ids, so a file
 * is known only by its name, and checked only by where its code lies.
 */
#pragma once

#include "common/import/gperftools_profile.h"
#include "common/symbols/elf_file.h"

/* The error says why there is no file, or why the one that was found cannot be the right one. */
MUST_CHECK struct error *gperftools_find_file(const struct gperftools_mapping *mapping,
                                              bool is_program, const string_vector *symbol_paths,
                                              struct elf_file **file);
