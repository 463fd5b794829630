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
    uint64_t
        looks_paid_ns; /* when the time that looks beyond the copy took will have been earned */
    uint64_t unwound_count, large_frame_cuts;
    bool has_noted_large_frame;

    /* The stack in hand. */
    struct code_source code_source;
    struct walk_input walk_input;
    walked_frames walked, looked;
    struct stack_draft draft;
    struct code_place places[TRACKER_PLACE_LIMIT];
};

/* These ask the finder for what no event has told. */
struct tracked_thread *tracker_find_thread(struct tracker *tracker, uint32_t pid, uint32_t tid);
struct process *tracker_find_process(struct tracker *tracker, uint32_t pid);

/* The module of the process's generated code. */
uint32_t tracker_generated_module(struct tracker *tracker, struct process *process, uint32_t tid);

static inline struct captured_frame frame_of_walk(const struct walked_frame *frame)
{
    struct code_site *site = frame->site;
    return (struct captured_frame){.place = {site->module, site->address},
                                   .pc = frame->pc,
                                   .stack_pointer = frame->stack_pointer,
                                   .frame_pointer = frame->frame_pointer,
                                   .fingerprint = frame->fingerprint,
                                   .known_id = &site->frame};
}
