/* The DWARF expressions of call frame information: PLTs, signal frames, realigned stacks. */
#pragma once

#include "common/unwind/stack_copy.h"

/* As libdw decodes it, without padding, so that it can be interned. */
struct operation {
    uint64_t code; /* DW_OP_* */
    uint64_t first, second;
};

struct expression_input {
    const struct arch *arch;
    const struct registers *registers;
    const struct stack_copy *stack;
    uint64_t frame_address; /* the CFA */
};

enum expression_status {
    EXPRESSION_DONE,
    EXPRESSION_OFF_COPY, /* it needs memory that the sample does not have */
    EXPRESSION_UNSUPPORTED,
};

/* The value left on top. A register's location stands for its contents. */
enum expression_status expression_evaluate(const struct operation *operations, size_t count,
                                           const struct expression_input *input, uint64_t *value);
