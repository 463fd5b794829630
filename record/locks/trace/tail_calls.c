#include "record/locks/trace/tail_calls.h"

#include "common/unwind/instruction.h"
#include "record/locks/trace/rules.h"

#define FUNCTION_LIMIT_BYTES (64 * 1024)

/* 0 unless there is exactly one. */
static uint64_t find_jump(struct binary *binary, const struct symbol *function)
{
    instruction_decoder *decode = instruction_decoder_for(binary->code->arch);
    if (!decode || function->size > FUNCTION_LIMIT_BYTES)
        return 0;
    AUTO_FREE uint8_t *code = allocate(function->size + 1, 1);
    if (!elf_file_read(binary->code, function->start, code, function->size))
        return 0;
    uint64_t found = 0;
    for (size_t offset = 0; offset < function->size;) {
        const struct instruction_flow instruction =
            decode((struct bytes){code + offset, function->size - offset});
        if (!instruction.size)
            return 0;
        const uint64_t address = function->start + offset;
        offset += instruction.size;
        if (instruction.flow != FLOW_JUMP && instruction.flow != FLOW_BRANCH)
            continue;
        const struct symbol *target =
            symbol_table_at(binary_functions(binary), address + (uint64_t)instruction.distance);
        if (!target || target == function || !target->name || !is_standard_function(target->name))
            continue;
        if (found)
            return 0;
        found = address;
    }
    return found;
}

bool tail_caller_find(struct module_symbols *symbols, struct code_place caller,
                      struct code_place *missing)
{
    struct binary *binary = module_symbols_binary(symbols, caller.module);
    const struct symbol *called = binary ? binary_direct_callee(binary, caller.address) : NULL;
    if (!called || (called->flags & SYMBOL_PLT))
        return false;
    const uint64_t jump = find_jump(binary, called);
    *missing = (struct code_place){caller.module, jump ? jump : called->start};
    return true;
}
