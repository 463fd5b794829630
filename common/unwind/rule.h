/* How to get from the registers at one address of code to those of its caller. */
#pragma once

#include "common/unwind/expression.h"

enum rule_kind {
    RULE_DESCRIBED,     /* by call frame information */
    RULE_ROOT,          /* a thread starts here */
    RULE_SIGNAL_RETURN, /* the kernel's signal frame is on the stack */
    RULE_UNDESCRIBED,   /* in a file that says nothing of this address */
    RULE_GENERATED,     /* in memory with no file to ask */
    RULE_UNMAPPED,
};

struct saved_register {
    int32_t offset; /* from the frame address */
    uint32_t number;
};

/* In place of a register's number. */
#define FRAME_ADDRESS 0xff

struct computed_register {
    const struct operation *operations; /* they give its value, not its place */
    uint32_t operation_count;
    uint32_t number;
};

/* Without padding, so that it can be interned: a large program has a few thousand of them. */
struct unwind_rule {
    uint8_t kind;
    bool interrupts; /* the caller made no call: a signal stopped it at its pc */
    uint8_t return_register;
    uint8_t base_register; /* plus base_offset, it gives the frame address; or FRAME_ADDRESS */
    int32_t base_offset;
    uint32_t saved_count;
    uint32_t computed_count : 31;
    uint32_t is_read_from_code : 1;           /* and so wrong at some calls that never return */
    const struct computed_register *computed; /* a computed frame address comes first */
    struct saved_register saved[];
};

/* The rule of any kind but RULE_DESCRIBED. */
const struct unwind_rule *rule_of_kind(enum rule_kind kind);

enum step {
    STEP_CALLER,      /* the pc is now a return address */
    STEP_INTERRUPTED, /* the pc is now the next instruction to run */
    STEP_ROOT,
    STEP_OFF_COPY,
    STEP_STUCK,
};

/* The registers are of no use after any outcome but the first two. */
enum step rule_apply(const struct unwind_rule *rule, const struct arch *arch,
                     const struct stack_copy *stack, struct registers *registers);
