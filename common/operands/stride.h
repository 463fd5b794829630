/*
 * How far a load or store moves with each round of its loop. Samples lie too far apart to show
 * that, so it is worked out from the code, by following one round with symbols for the registers.
 */
#pragma once

#include "common/operands/routine.h"

struct stride {
    bool is_known;
    uint32_t loop_end;        /* the jump that closes the loop */
    struct register_sum step; /* of registers that the loop leaves alone */
    uint32_t copies;          /* of the instruction, evenly spaced, where the loop is unrolled */
    bool is_filled;           /* the round's other accesses touch most cache lines of a step */
};

/* For the load or store at that offset, in the innermost loop around it. */
struct stride stride_find(const struct routine *routine, uint32_t offset);
/* Of one that is known. */
int64_t stride_bytes(const struct stride *stride, const struct registers *registers);
