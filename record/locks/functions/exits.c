#include "record/locks/functions/exits.h"

#include "common/base/id_map.h"

#define VISIT_LIMIT 20000

static struct instruction_flow decode_at(const struct code_reader *code, uint64_t address,
                                         bool *is_last)
{
    uint8_t bytes[INSTRUCTION_LIMIT_BYTES];
    const uint64_t left = code->read(code->context, address, bytes);
    const struct instruction_flow instruction =
        code->decode((struct bytes){bytes, MIN(left, sizeof(bytes))});
    *is_last = instruction.size >= left;
    return instruction;
}

bool exits_can_probe(const struct code_reader *code, uint64_t address)
{
    bool is_last;
    return !decode_at(code, address, &is_last).refuses_probe;
}

bool exits_find(const struct code_reader *code, uint64_t entry, u64_vector *exits)
{
    CLEANUP(id_map_deinit) struct id_map visited = {0};
    AUTO_VECTOR u64_vector pending = {0};
    vector_push(&pending, entry);
    while (pending.count) {
        const uint64_t address = pending.items[--pending.count];
        if (id_map_get(&visited, address))
            continue;
        id_map_set(&visited, address, 1);
        bool is_last;
        const struct instruction_flow instruction = decode_at(code, address, &is_last);
        const enum control_flow flow = instruction.flow;
        if (flow == FLOW_UNKNOWN || visited.count > VISIT_LIMIT)
            return false;
        if (flow == FLOW_RETURN && (address == entry || instruction.refuses_probe))
            return false;
        if (flow == FLOW_RETURN)
            vector_push(exits, address);
        if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
            vector_push(&pending, address + (uint64_t)instruction.distance);
        /* A function that just ends does so with a call that never returns. */
        if ((flow == FLOW_BRANCH || flow == FLOW_NEXT) && !is_last)
            vector_push(&pending, address + instruction.size);
    }
    return exits->count > 0 && exits->count <= EXIT_LIMIT;
}
