/* What the tracker's files share. Nothing else includes it. */
#pragma once

#include "common/stacks/sites.h"
#include "common/stacks/stack_tree.h"
#include "common/stacks/stitcher.h"
#include "common/stacks/tasks.h"

struct tracker {
    enum call_graph call_graph;
    struct tasks tasks;
    struct modules modules;
    struct id_map foreseen; /* the modules of mappings whose turn has not come */
    uint64_t losses;

    struct sites sites;
    struct stack_tree tree;
    struct stitcher stitcher;
    uint32_t kernel_chain_limit;

    /* The stack in hand, innermost first. */
    walked_frames walked;
    u32_vector frames;
    uint32_t root; /* the stack that the frames hang under */
    VECTOR(struct code_place) places;
};

/* These read /proc for what no event has told. */
struct tracked_thread *tracker_find_thread(struct tracker *tracker, uint32_t pid, uint32_t tid);
struct process *tracker_find_process(struct tracker *tracker, uint32_t pid);

/* The module of the process's generated code. */
uint32_t tracker_generated_module(struct tracker *tracker, struct process *process, uint32_t tid);
