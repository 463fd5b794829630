/* Getting libkrecord-locks.so into a command, and telling when that cannot work. */
#pragma once

#include "record/locks/exact/exact.h"

struct preload {
    char *library;
    char *obstacle;     /* why the command cannot load it; or NULL */
    struct arena arena; /* for the plan's strings */
};

MUST_CHECK struct error *preload_init(struct preload *preload);
void preload_deinit(struct preload *preload);
void preload_add_to_plan(struct preload *preload, struct launch_plan *plan);
