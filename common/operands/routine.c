#include "common/operands/routine.h"

#include "common/unwind/instruction.h"

enum {
    MARK_START = 1,
    MARK_TARGET = 2,
};

static void add_jump(struct routine *routine, uint32_t from, struct instruction_flow instruction)
{
    const bool is_direct = instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP;
    const uint64_t to = from + (uint64_t)instruction.distance;
    const bool stays = is_direct && to < routine->size;
    if (stays)
        routine->marks[to] |= MARK_TARGET;
    vector_push(&routine->jumps, (struct routine_jump){from, stays ? (uint32_t)to : NO_OFFSET,
                                                       instruction.flow == FLOW_BRANCH});
}

void routine_init(struct routine *routine, const struct arch *arch, struct bytes code)
{
    const uint32_t size = (uint32_t)MIN(code.size, ROUTINE_LIMIT_BYTES);
    *routine = (struct routine){arch, NEW_ARRAY(uint8_t, 2 * (size_t)size + 1), size};
    routine->marks = routine->code + size;
    if (size)
        memcpy(routine->code, code.data, size);
    instruction_decoder *decode = instruction_decoder_for(arch->name);
    uint32_t at = 0;
    while (at < size) {
        const struct instruction_flow instruction =
            decode((struct bytes){routine->code + at, size - at});
        if (!instruction.size)
            break;
        routine->marks[at] |= MARK_START;
        if (instruction.flow != FLOW_NEXT)
            add_jump(routine, at, instruction);
        at += instruction.size;
    }
    routine->size = at;
}

void routine_deinit(struct routine *routine)
{
    free(routine->code);
    vector_deinit(&routine->jumps);
}

bool routine_has_instruction(const struct routine *routine, uint64_t offset)
{
    return offset < routine->size && routine->marks[offset] & MARK_START;
}

bool routine_is_jumped_to(const struct routine *routine, uint32_t offset)
{
    return routine->marks[offset] & MARK_TARGET;
}

uint32_t routine_previous(const struct routine *routine, uint32_t offset)
{
    while (offset--)
        if (routine_has_instruction(routine, offset))
            return offset;
    return NO_OFFSET;
}

struct effect routine_effect(const struct routine *routine, uint32_t offset)
{
    return effect_decoder_for(routine->arch)(
        (struct bytes){routine->code + offset, routine->size - offset});
}
