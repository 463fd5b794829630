/* What the tracker does about a stack that goes on past the memory that came with it. */
#pragma once

#include "common/stacks/process_code.h"

/* The rest of a thread's stack as it is now, for a struct stack_copy's `rest`. */
struct live_stack {
    struct stack_rest rest;
    const struct code_finder *finder;
    uint32_t tid;
    uint64_t start;
    size_t size;
    uint8_t bytes[16 * KIB];
};

/* The finder must be able to read memory. */
void live_stack_init(struct live_stack *stack, const struct code_finder *finder, uint32_t tid);

/*
 * Walks on from the outermost frame of the tracker's draft in the memory of the running thread, and
 * gives what it finds to the stitcher as evidence. Looks take a bounded share of a CPU: false if
 * one was due and there was no time for it, so that older evidence may be out of date.
 */
bool look_beyond_copy(struct tracker *tracker, struct sighting sample);

/* Counts the draft, which was cut. Where one large frame keeps cutting stacks, a note says so. */
void note_cut_stack(struct tracker *tracker);
