/* Finds the programs and libraries in which the user's functions may be. */
#pragma once

#include "common/stacks/tracker.h"

/* `path` opens it, and `name` is what its process calls it. A file may come more than once. */
typedef void file_visitor(void *context, const char *path, const char *name);

/* Before it runs: the command's program, and the libraries that the loader says it will load. */
void files_of_command(const char *command, file_visitor *visit, void *context);
void files_of_processes(struct tracker *tracker, file_visitor *visit, void *context);
