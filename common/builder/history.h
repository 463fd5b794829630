/* What each id of one segment stands for, so that the next segment can define it again. */
#pragma once

#include "common/base/interner.h"
#include "common/builder/frames.h"
#include "common/format/records.h"

struct past_frame {
    struct code_place place;
    const struct frame_symbol *symbol;
};

struct past_stack {
    uint32_t parent, frame;
    uint32_t carried; /* its id in the next segment; or 0 */
};

/* A zeroed one is empty. Each vector is indexed by id. */
struct segment_history {
    VECTOR(struct thread_record) threads;
    VECTOR(struct past_frame) frames;
    VECTOR(struct past_stack) stacks;
    struct interner strings;
};

void segment_history_deinit(struct segment_history *history);

/* These copy what they are given. */
void segment_history_set_thread(struct segment_history *history, struct thread_record thread);
void segment_history_set_frame(struct segment_history *history, uint32_t id,
                               const struct captured_frame *frame);
void segment_history_set_stack(struct segment_history *history, struct stack_entry stack);
