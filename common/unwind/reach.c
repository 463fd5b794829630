#include "common/unwind/reach.h"

#include "common/base/id_map.h"
#include "common/unwind/instruction.h"

#define STEP_LIMIT 2000
#define BLOCK_BYTES 256

/* Each read of code costs system calls. */
struct code_block {
    uint64_t start;
    bool is_filled;
    uint8_t bytes[BLOCK_BYTES + INSTRUCTION_LIMIT_BYTES];
};

/* Empty if it cannot be read. */
static struct bytes code_at(struct code_block *block, const struct code_source *code,
                            uint64_t address)
{
    if (!block->is_filled || address - block->start >= BLOCK_BYTES) {
        block->start = address;
        block->is_filled = code->read(code->context, address, block->bytes, sizeof(block->bytes));
    }
    return (struct bytes){block->bytes + (address - block->start),
                          block->is_filled ? INSTRUCTION_LIMIT_BYTES : 0};
}

bool code_may_reach(const struct arch *arch, const struct code_source *code, uint64_t entry,
                    uint64_t place)
{
    instruction_decoder *decode = instruction_decoder_for(arch->name);
    struct code_block block = {0};
    CLEANUP(id_map_deinit) struct id_map visited = {0};
    AUTO_VECTOR u64_vector pending = {0};
    vector_push(&pending, entry);
    while (pending.count) {
        const uint64_t address = pending.items[--pending.count];
        if (id_map_get(&visited, address))
            continue;
        id_map_set(&visited, address, 1);
        const struct instruction_flow next = decode(code_at(&block, code, address));
        if (next.flow == FLOW_UNKNOWN || place - address < next.size || visited.count > STEP_LIMIT)
            return true;
        if (next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP)
            vector_push(&pending, address + (uint64_t)next.distance);
        if (next.flow == FLOW_BRANCH || next.flow == FLOW_NEXT)
            vector_push(&pending, address + next.size);
    }
    return false;
}
