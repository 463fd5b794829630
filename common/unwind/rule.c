#include "common/unwind/rule.h"

#define FRAME_RECORD_BYTES 16

const struct unwind_rule *rule_of_kind(enum rule_kind kind)
{
    static const struct unwind_rule root = {RULE_ROOT}, signal_return = {RULE_SIGNAL_RETURN},
                                    undescribed = {RULE_UNDESCRIBED}, generated = {RULE_GENERATED},
                                    unmapped = {RULE_UNMAPPED};
    static const struct unwind_rule *const rules[] = {
        [RULE_ROOT] = &root,
        [RULE_SIGNAL_RETURN] = &signal_return,
        [RULE_UNDESCRIBED] = &undescribed,
        [RULE_GENERATED] = &generated,
        [RULE_UNMAPPED] = &unmapped,
    };
    return rules[kind];
}

static enum step follow_frame_pointer(const struct arch *arch, const struct stack_copy *stack,
                                      struct registers *registers)
{
    uint64_t *values = registers->values;
    const uint64_t record = values[arch->frame_pointer];
    if (record % WORD_BYTES || record < values[arch->stack_pointer])
        return STEP_STUCK;
    if (!stack_copy_read(stack, record, &values[arch->frame_pointer]) ||
        !stack_copy_read(stack, record + WORD_BYTES, &registers->pc))
        return STEP_OFF_COPY;
    values[arch->stack_pointer] = record + FRAME_RECORD_BYTES;
    registers->stack_pointer_is_guess = arch->has_link_register;
    return STEP_CALLER;
}

static enum step leave_signal_frame(const struct arch *arch, const struct stack_copy *stack,
                                    struct registers *registers)
{
    const uint64_t context = registers->values[arch->stack_pointer] + arch->signal_context_offset;
    return registers_load(registers, arch->signal_layout, stack_copy_from(stack, context))
               ? STEP_INTERRUPTED
               : STEP_OFF_COPY;
}

static uint64_t plain_frame_address(const struct unwind_rule *rule, const struct arch *arch,
                                    const struct registers *registers)
{
    /* The frame pointer points at its own saved copy, which fixes the frame without the sp. */
    if (registers->stack_pointer_is_guess)
        for (uint32_t i = 0; i < rule->saved_count; i++)
            if (rule->saved[i].number == arch->frame_pointer)
                return registers->values[arch->frame_pointer] - (uint64_t)rule->saved[i].offset;
    return registers->values[rule->base_register] + (uint64_t)rule->base_offset;
}

/* Sets the stack pointer to the frame address too, unless the rule computes it. */
static enum expression_status compute_registers(const struct unwind_rule *rule,
                                                struct expression_input *input,
                                                struct registers *registers)
{
    registers->values[input->arch->stack_pointer] = input->frame_address;
    for (uint32_t i = 0; i < rule->computed_count; i++) {
        const struct computed_register *computed = &rule->computed[i];
        uint64_t value = 0;
        const enum expression_status status =
            expression_evaluate(computed->operations, computed->operation_count, input, &value);
        if (status &&
            (computed->number == FRAME_ADDRESS || computed->number == rule->return_register))
            return status;
        if (computed->number == FRAME_ADDRESS)
            input->frame_address = registers->values[input->arch->stack_pointer] = value;
        else if (!status)
            registers->values[computed->number] = value;
    }
    return EXPRESSION_DONE;
}

/*
 * Compilers do not describe an epilogue's pops, so a slot may lie below the copy. The register
 * then has its value back already.
 */
static enum step restore_saved(const struct unwind_rule *rule, const struct stack_copy *stack,
                               uint64_t frame_address, struct registers *registers)
{
    for (uint32_t i = 0; i < rule->saved_count; i++) {
        const struct saved_register saved = rule->saved[i];
        const uint64_t slot = frame_address + (uint64_t)saved.offset;
        if (!stack_copy_read(stack, slot, &registers->values[saved.number]) && slot >= stack->start)
            return STEP_OFF_COPY;
    }
    registers->pc = registers->values[rule->return_register];
    registers->stack_pointer_is_guess = false;
    if (!registers->pc && !rule->interrupts)
        return STEP_ROOT;
    return rule->interrupts ? STEP_INTERRUPTED : STEP_CALLER;
}

static enum step follow_expressions(const struct unwind_rule *rule, const struct arch *arch,
                                    const struct stack_copy *stack, struct registers *registers)
{
    const struct registers before = *registers;
    struct expression_input input = {arch, &before, stack};
    if (rule->base_register != FRAME_ADDRESS)
        input.frame_address = plain_frame_address(rule, arch, registers);
    switch (compute_registers(rule, &input, registers)) {
    case EXPRESSION_DONE:
        return restore_saved(rule, stack, input.frame_address, registers);
    case EXPRESSION_OFF_COPY:
        return STEP_OFF_COPY;
    default: /* SVE frames need the vector length, which samples lack; they keep a record */
        *registers = before;
        return follow_frame_pointer(arch, stack, registers);
    }
}

static enum step follow_description(const struct unwind_rule *rule, const struct arch *arch,
                                    const struct stack_copy *stack, struct registers *registers)
{
    if (rule->computed_count)
        return follow_expressions(rule, arch, stack, registers);
    const uint64_t frame_address = plain_frame_address(rule, arch, registers);
    if (frame_address < registers->values[arch->stack_pointer] ||
        (frame_address == stack->start && !arch->has_link_register))
        return STEP_STUCK;
    registers->values[arch->stack_pointer] = frame_address;
    return restore_saved(rule, stack, frame_address, registers);
}

enum step rule_apply(const struct unwind_rule *rule, const struct arch *arch,
                     const struct stack_copy *stack, struct registers *registers)
{
    switch (rule->kind) {
    case RULE_DESCRIBED:
        return follow_description(rule, arch, stack, registers);
    case RULE_ROOT:
        return STEP_ROOT;
    case RULE_SIGNAL_RETURN:
        return leave_signal_frame(arch, stack, registers);
    default:
        return follow_frame_pointer(arch, stack, registers);
    }
}
