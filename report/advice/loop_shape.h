/* What the instructions of a loop say that it does, on x86-64 (in AT&T syntax) and aarch64. */
#pragma once

#include "common/code/instruction.h"

struct loop_shape {
    bool calls;
    bool walks_memory; /* it loads or stores through an address that it changes */
    bool polls;        /* it does nothing but wait for a word in memory to change */
    uint32_t scalar_arithmetic, vector_arithmetic; /* floating-point instructions, but compares */
};

struct loop_shape loop_shape_of(const instruction_vector *body, bool is_aarch64);
