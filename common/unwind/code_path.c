#include "common/unwind/code_path.h"

#include "common/base/id_map.h"
#include "common/base/vector.h"

#define STEP_LIMIT 2000

struct code_path code_path_start(size_t position, bool has_called)
{
    struct code_path path = {.position = position, .has_called = has_called};
    for (size_t i = 0; i < REGISTER_LIMIT; i++)
        path.popped_at[i] = path.pushed_at[i] = NO_SLOT;
    return path;
}

bool code_path_move(struct code_path *path, int64_t bytes)
{
    if (llabs(path->depth + bytes) >= (int64_t)FRAME_LIMIT_BYTES)
        return false;
    path->depth += (int32_t)bytes;
    return true;
}

bool code_path_search(struct code_path *path, struct bytes code, const struct code_reading *reading)
{
    CLEANUP(id_map_deinit) struct id_map visited = {0};
    AUTO_VECTOR VECTOR(struct code_path) pending = {0};
    vector_push(&pending, *path);
    while (pending.count && visited.count < STEP_LIMIT) {
        *path = pending.items[--pending.count];
        const size_t position = path->position;
        if (position >= code.size || id_map_get(&visited, position))
            continue;
        id_map_set(&visited, position, 1);
        uint8_t bytes[INSTRUCTION_LIMIT_BYTES] = {0};
        const size_t size = MIN(code.size - position, sizeof(bytes));
        memcpy(bytes, code.data + position, size);
        const struct instruction_flow next = reading->decode((struct bytes){bytes, size});
        if (reading->is_goal(path, bytes, next.flow))
            return true;
        if (next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP) {
            path->position = position + (size_t)next.distance;
            vector_push(&pending, *path);
        }
        path->position = position + next.size;
        if (next.flow == FLOW_BRANCH || (next.flow == FLOW_NEXT && reading->pass(path, bytes)))
            vector_push(&pending, *path);
    }
    return false;
}
