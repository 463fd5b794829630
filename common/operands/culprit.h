/*
 * Which load or store a sample was held up by. On x86-64 an interrupt waits for the instruction
 * that stalls, and shows the next. Arm's cores mostly give that one up, and so show the very one,
 * but they finish an atomic operation first.
 */
#pragma once

#include "common/operands/routine.h"

struct culprit {
    uint32_t offset;
    uint32_t access; /* enum access_flag; 0 if no load or store is to blame */
    uint32_t access_bytes;
    enum access_gap gap;
    struct register_sum address; /* of the registers as the sample has them */
    bool is_relative;            /* the sampled address is to be added */
};

/* `sampled` must be an instruction. */
struct culprit culprit_find(const struct routine *routine, uint32_t sampled);
/* For a sample that names the very instruction, with the registers that it left, as PEBS does. */
struct culprit culprit_at_end_of(const struct routine *routine, uint32_t offset);
