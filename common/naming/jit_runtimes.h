/* The runtimes that generate code, and how each is made to name it. */
#pragma once

#include "common/base/macros.h"

struct jit_runtime {
    const char *files[4]; /* patterns for the names of those that show it */
    const char *remedy;
};

/* Of a file that a process has mapped, and what others have shown; each runtime may be NULL. */
const struct jit_runtime *jit_runtime_with(const struct jit_runtime *known, const char *path);
/* Also for NULL. It has no full stop. */
const char *jit_runtime_remedy(const struct jit_runtime *runtime);

/* Whether it holds the interpreter whose -X perf calls each function through a generated stub. */
bool path_is_cpython(const char *path);
