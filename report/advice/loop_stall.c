#include "report/advice/loop_stall.h"

#include "common/data/groups.h"
#include "common/operands/culprit.h"
#include "common/operands/stride.h"

#define ACCESS_LIMIT 256 /* of a loop; each is followed through all of it */

static void describe_access(struct loop_stall *access, const struct routine *routine,
                            uint32_t offset)
{
    const struct effect effect = routine_effect(routine, offset);
    const struct stride stride = stride_find(routine, offset);
    const struct culprit after = culprit_at_end_of(routine, offset);
    access->loads = effect.access & ACCESS_LOADS;
    if (!stride.is_known) {
        access->pattern = after.gap == GAP_OVERWRITTEN ? PATTERN_POINTER : PATTERN_UNKNOWN;
    } else if (sum_registers(&stride.step)) {
        access->pattern = PATTERN_VARIABLE_STRIDE;
    } else if (!stride.step.constant) {
        access->pattern = access_writes(after.access) ? PATTERN_FIXED_UPDATE : PATTERN_FIXED;
    } else {
        const int64_t stride_bytes = stride.step.constant / stride.copies;
        const bool is_large =
            stride_length(stride_bytes) >= LARGE_STRIDE_BYTES && !stride.is_filled;
        access->pattern = is_large ? PATTERN_LARGE_STRIDE : PATTERN_IN_ORDER;
        access->stride_bytes = is_large ? stride_bytes : 0;
    }
}

typedef VECTOR(struct loop_stall) access_vector;

static struct loop_stall *find_access(access_vector *accesses, uint32_t instruction)
{
    VECTOR_EACH (access, accesses)
        if (access->instruction == instruction)
            return access;
    return NULL;
}

/* A sample's culprit is its own instruction or the one before. */
static void list_accesses(access_vector *accesses, const struct listing *listing, uint32_t loop,
                          const struct block *header, const struct routine *routine, uint64_t start)
{
    const struct code_range *range = &listing->ranges.items[header->range];
    for (uint32_t i = range->first; i < range->first + range->count; i++) {
        const uint64_t offset = listing->instructions.items[i].address - start;
        if (listing->flow.blocks.items[listing->flow.block_of[i]].loop != loop ||
            !routine_has_instruction(routine, offset))
            continue;
        if (routine_effect(routine, (uint32_t)offset).access && accesses->count < ACCESS_LIMIT) {
            vector_push(accesses, (struct loop_stall){.instruction = i});
            describe_access(vector_last(accesses), routine, (uint32_t)offset);
        }
        const struct culprit culprit = culprit_find(routine, (uint32_t)offset);
        struct loop_stall *access =
            culprit.access ? find_access(accesses, i - (culprit.offset != offset)) : NULL;
        if (access)
            cost_add(&access->cost, listing->instruction_costs[i].self);
    }
}

static struct loop_stall choose_costliest(const access_vector *accesses)
{
    struct loop_stall costliest = {0};
    bool jumps = false;
    VECTOR_EACH (access, accesses) {
        struct loop_stall sum = *access;
        VECTOR_EACH (other, accesses)
            if (other != access && sum.stride_bytes && other->stride_bytes == sum.stride_bytes)
                cost_add(&sum.cost, other->cost);
        if (sum.cost.weight > costliest.cost.weight)
            costliest = sum;
        jumps |= access->pattern >= PATTERN_VARIABLE_STRIDE;
    }
    costliest.jumps = jumps;
    return costliest;
}

struct loop_stall loop_stall_of(const struct listing *listing, uint32_t loop, bool is_aarch64)
{
    const struct block *header =
        &listing->flow.blocks.items[listing->flow.loops.items[loop].header];
    const struct function_part *part = listing->symbols.items[header->range].part;
    if (!part || !part->code)
        return (struct loop_stall){0};
    CLEANUP(routine_deinit) struct routine routine;
    routine_init(&routine, is_aarch64 ? &arch_aarch64 : &arch_x86_64, part->code->bytes);
    AUTO_VECTOR access_vector accesses = {0};
    list_accesses(&accesses, listing, loop, header, &routine, part->code->address);
    return choose_costliest(&accesses);
}
