/* The call paths that lead to waits, function by function, and the work that is done under each. */
#pragma once

#include "common/locks/sites.h"
#include "common/profile/cost.h"

/* Its parent has a lower index. Path 0 is empty. */
struct call_path {
    uint32_t parent;
    uint32_t function;
    uint32_t depth;
    uint32_t own_depth; /* how many of its functions are the program's own */
    struct cost work;   /* the CPU samples under it, but for those in the kernel */
};

struct call_paths {
    struct site_finder *sites;
    VECTOR(struct call_path) paths;
    struct id_map by_step, by_stack;
};

void call_paths_init(struct call_paths *paths, struct site_finder *sites);
void call_paths_deinit(struct call_paths *paths);

uint32_t call_paths_add(struct call_paths *paths, uint32_t stack);
/* Once, when all are added. */
void call_paths_weigh(struct call_paths *paths, const cost_list *samples);

/* The longest path with which both begin. */
uint32_t path_fork(const struct call_paths *paths, uint32_t one, uint32_t other);
/* The first step of `path` beyond `fork`, which it begins with; 0 if it ends there. */
uint32_t path_branch(const struct call_paths *paths, uint32_t fork, uint32_t path);
/* Whether that branch does most of the work under its fork, by enough samples to say so. */
bool branch_does_the_work(const struct call_paths *paths, uint32_t branch);
