/* Reads the CPU profiles of gperftools, by converting them to recordings. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/base/vector.h"

/* The first 24 bytes are enough. */
bool gperftools_recognise(struct bytes file);

/*
 * Leaves a recording in *fd, a memory file at offset 0 for the caller to close. Such a profile
 * holds only addresses, so names come from the programs: those in symbol_paths, which has files
 * and directories, or else those at the paths that the profile lists.
 */
MUST_CHECK struct error *gperftools_import(struct bytes file, const string_vector *symbol_paths,
                                           int *fd);
