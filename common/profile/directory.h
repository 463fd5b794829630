/* A directory given as an input stands for the files in it. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/profile/profile.h"

/* False for "-", which is standard input. */
bool path_is_directory(const char *path);
/* Adds the paths of its files, but not of hidden ones, in the order of their names and numbers. */
MUST_CHECK struct error *directory_list_files(const char *path, struct arena *arena,
                                              string_vector *files);
/* When a file of a long recording may lie, by its name. False for any other file. */
bool file_named_span(const char *path, struct time_window *span);
