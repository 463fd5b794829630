#include "common/unwind/expression.h"

#include <dwarf.h>

#define DEPTH_LIMIT 16

struct expression_machine {
    const struct expression_input *input;
    uint64_t stack[DEPTH_LIMIT];
    size_t depth;
    enum expression_status status;
};

static uint64_t unsupported(struct expression_machine *machine)
{
    machine->status = EXPRESSION_UNSUPPORTED;
    return 0;
}

static void push(struct expression_machine *machine, uint64_t value)
{
    if (machine->depth < DEPTH_LIMIT)
        machine->stack[machine->depth++] = value;
    else
        unsupported(machine);
}

static uint64_t pop(struct expression_machine *machine)
{
    return machine->depth ? machine->stack[--machine->depth] : unsupported(machine);
}

static uint64_t peek(struct expression_machine *machine, uint64_t below_top)
{
    return below_top < machine->depth ? machine->stack[machine->depth - 1 - below_top]
                                      : unsupported(machine);
}

static uint64_t read_register(struct expression_machine *machine, uint64_t number)
{
    const struct expression_input *input = machine->input;
    if (number >= input->arch->register_count)
        return unsupported(machine);
    if (number == input->arch->return_address && !input->arch->has_link_register)
        return input->registers->pc;
    return input->registers->values[number];
}

static uint64_t read_memory(struct expression_machine *machine, uint64_t address)
{
    uint64_t word = 0;
    if (!stack_copy_read(machine->input->stack, address, &word) && !machine->status)
        machine->status = EXPRESSION_OFF_COPY;
    return word;
}

static uint64_t combine(struct expression_machine *machine, uint64_t code)
{
    const uint64_t right = pop(machine);
    const uint64_t left = pop(machine);
    switch (code) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        return unsupported(machine);
    }
}

/* What an operation pushes, after it has popped its operands. */
static uint64_t result_of(struct expression_machine *machine, const struct operation *operation)
{
    switch (operation->code) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return operation->code - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts:
        return operation->first;
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(machine, operation->code - DW_OP_breg0) + operation->first;
    case DW_OP_bregx:
        return read_register(machine, operation->first) + operation->second;
    case DW_OP_regx:
        return read_register(machine, operation->first);
    case DW_OP_call_frame_cfa:
        return machine->input->frame_address;
    case DW_OP_dup:
        return peek(machine, 0);
    case DW_OP_over:
        return peek(machine, 1);
    case DW_OP_pick:
        return peek(machine, operation->first);
    case DW_OP_deref:
        return read_memory(machine, pop(machine));
    case DW_OP_plus_uconst:
        return pop(machine) + operation->first;
    case DW_OP_neg:
        return 0 - pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    default:
        return combine(machine, operation->code);
    }
}

enum expression_status expression_evaluate(const struct operation *operations, size_t count,
                                           const struct expression_input *input, uint64_t *value)
{
    struct expression_machine machine = {.input = input};
    for (size_t i = 0; i < count && !machine.status; i++) {
        if (operations[i].code == DW_OP_drop)
            pop(&machine);
        else if (operations[i].code != DW_OP_nop)
            push(&machine, result_of(&machine, &operations[i]));
    }
    if (!machine.status)
        *value = pop(&machine);
    return machine.status;
}
