/*
 * Walks one run of generated frames in a copied stack: from where the thread was, or from where
 * native code was called, out to the native code that called into Java.
 */
#pragma once

#include "common/unwind/stack_copy.h"
#include "common/unwind/walk.h"
#include "record/java/hotspot/code_cache.h"

/* What it takes to find a frame. */
struct frame_position {
    uint64_t pc, stack_pointer, frame_pointer;
};

struct java_walk_input {
    struct code_cache *cache;
    struct stack_copy stack;
    struct frame_position start;
    const struct registers *registers; /* if the first frame was running; else NULL */
};

struct walked_java_frame {
    struct java_frame *frame;
    /* Together they tell one activation from another. An interpreted frame has its bytecode's. */
    uint64_t pc, stack_pointer;
};

struct java_walk_result {
    VECTOR(struct walked_java_frame) frames; /* innermost first; none if the start has no name */
    enum walk_end end;                       /* WALK_ROOT stands for the run's */
    struct frame_position native_caller;     /* with WALK_ROOT */
    bool searched;  /* the first frame's caller was found by searching the stack */
    bool is_coarse; /* the first frame's line and inlined calls are those of places nearby */
};

/* Replaces the result. Its frames last until code_cache_begin(). */
void java_walk(const struct java_walk_input *input, struct java_walk_result *result);
