/*
 * Python's frames where the kernel has not walked them. They are on the heap, and have changed by
 * the time that a sample is read. But the evaluation loop keeps a pointer to its next instruction
 * in a register or on its stack, and code stays where it is: so the sample tells the running
 * function. Before 3.11 each caller has a loop of its own to tell it. After that, the callers are
 * those that the function was last seen to have in that thread.
 */
#pragma once

#include "record/python/placing.h"
#include "record/python/reading.h"

/* What has been learned of one process. A zeroed one knows nothing. */
struct python_guesser {
    VECTOR(struct instruction_range) ranges; /* in order, and none overlaps */
    struct id_map tried_words;
    struct id_map threads; /* by tid: an index of the next, plus 1 */
    u64_vector thread_states;
    struct id_map sightings; /* by tid and code: an index of the next, plus 1 */
    u64_vector seen_words;   /* whole stacks, each followed by a 0 */
    u64_vector words, candidates;
    uint32_t looked_tid;
    uint64_t looked_ns;
};

/* Leaves it empty. */
void python_guesser_deinit(struct python_guesser *guesser);
/* What was no code may have become some, and threads end. */
void python_guesser_tick(struct python_guesser *guesser);

/* `loops` are the draft's calls of the evaluation loop. The stack is good until the next call. */
struct python_stack python_guess(struct python_guesser *guesser, const struct python_reader *reader,
                                 const struct stack_draft *draft, const u32_vector *loops);
