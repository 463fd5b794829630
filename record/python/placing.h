/* Puts a thread's Python frames among its native ones, and folds the interpreter's away. */
#pragma once

#include "record/python/codes.h"
#include "record/python/libraries.h"

struct python_stack {
    const uint64_t *words;
    size_t count;
    bool is_whole; /* they reach the thread's outermost Python frame */
    bool is_approximate;
    struct python_codes *codes;
};

/* Fill in the first two, and leave the rest zero. */
struct python_placer {
    struct python_libraries *libraries;
    bool keeps_internals;

    uint32_t module; /* of all Python frames; 0 until needed */
    struct captured_stack placed;
    u32_vector loops;                 /* the indexes of the native frames that are the loop's */
    VECTOR(struct python_root) roots; /* by tid, direct-mapped */
};

void python_placer_deinit(struct python_placer *placer);

/* For each draft. Finds the calls of the evaluation loop, and returns the interpreter, or NULL. */
struct python_library *python_placer_survey(struct python_placer *placer,
                                            const struct stack_draft *draft);
/* Then this, if it has Python frames. */
void python_placer_place(struct python_placer *placer, struct stack_draft *draft,
                         const struct python_stack *stack);
