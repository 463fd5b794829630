/*
 * A stack before it has an id: a plain vector of frames, which whoever holds it may change. Every
 * source of stacks fills one, be it the unwinder or another tool's file.
 */
#pragma once

#include "common/format/batches.h"
#include "common/naming/frame_symbol.h"

struct code_place {
    uint32_t module;
    uint64_t address; /* as in a struct frame_entry */
};

struct captured_frame {
    struct code_place place;
    /* NULL for machine code, which is named by its address. Else the address is not used. */
    const struct frame_symbol *symbol;
    /* At run time, as the unwinder met them; else 0. They are never stored. */
    uint64_t pc, stack_pointer, frame_pointer;
    uint32_t fingerprint;
    /*
     * Where the builder may keep the frame's id, to save itself the look-up; or NULL. It holds 0 at
     * first and again in each new segment. To change a frame, replace all of it.
     */
    uint32_t *known_id;
};

struct captured_stack {
    VECTOR(struct captured_frame) frames; /* innermost first */
    uint32_t root; /* what they hang under: STACK_EMPTY, STACK_TRUNCATED, or a stack's id */
};

static inline void captured_stack_deinit(struct captured_stack *stack)
{
    vector_deinit(&stack->frames);
}

/* Puts `count` frames in the place of the `removed` that start at `index`. */
void captured_stack_splice(struct captured_stack *stack, size_t index, size_t removed,
                           const struct captured_frame *frames, size_t count);
