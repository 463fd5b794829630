/* What each call path that the kernel names stands for: the stacks that last came with it. */
#pragma once

#include "record/locks/kernel/protocol.h"
#include "record/locks/trace/sites.h"

struct path_facts {
    uint32_t stack;
    uint32_t kernel_stack;
    struct stack_reading reading; /* of a wait's stack */
};

/* A zeroed one is empty. */
struct paths {
    VECTOR(struct path_facts) facts;
    struct id_map by_hash;
};

void paths_deinit(struct paths *paths);

/* Both results are good until the next path is added. */
NEVER_NULL struct path_facts *paths_add(struct paths *paths, struct kernel_path path);
/* For an unknown path, those of the latest that is like it; or NULL. */
struct path_facts *paths_find(const struct paths *paths, struct kernel_path path);
