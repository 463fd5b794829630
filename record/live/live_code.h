/*
 * The running machine, as the tracker's finder of code. It makes one module for each build of each
 * file that was mapped, one for the kernel and the vdso, and one for each process's generated code.
 */
#pragma once

#include "common/stacks/tracker.h"

struct live_code;

/* It holds the containers' roots that the builder reads files under, so destroy it after that. */
struct live_code *live_code_create(struct builder *builder);
void live_code_destroy(struct live_code *live);

/* A tracker of this machine's processes. */
struct tracker *live_code_create_tracker(struct live_code *live, enum call_graph call_graph);
/* The module of a file in our own mount namespace, which no target need have mapped. */
uint32_t live_code_module_of_path(struct live_code *live, const char *path);
