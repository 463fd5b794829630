/* What the tracker's files share. Nothing else includes it. */
#pragma once

#include "common/stacks/sites.h"
#include "common/stacks/stitcher.h"
#include "common/stacks/tasks.h"
#include "common/stacks/tracker.h"

struct tracker {
    struct builder *builder;
    struct tracker_options options;
    VECTOR(struct rewriter) rewriters;
    struct tasks tasks;
    struct id_map foreseen; /* the modules of mappings whose turn has not come */
    uint64_t losses;
    uint32_t kernel_module; /* or 0 */
    uint32_t guest_module;  /* the same */

    uint32_t segment; /* the one whose ids the next two hold */
    struct site_cache sites;
    struct stitcher stitcher;

    /* The stack in hand. */
    walked_frames walked;
    struct stack_draft draft;
    struct code_place places[TRACKER_PLACE_LIMIT];
};

/* These ask the finder for what no event has told. */
struct tracked_thread *tracker_find_thread(struct tracker *tracker, uint32_t pid, uint32_t tid);
struct process *tracker_find_process(struct tracker *tracker, uint32_t pid);

/* The module of the process's generated code. */
uint32_t tracker_generated_module(struct tracker *tracker, struct process *process, uint32_t tid);
