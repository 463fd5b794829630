#include "common/perf_event/branch_stack.h"

#include "common/base/cursor.h"

#include <linux/perf_event.h>

/* The third word of an entry. */
#define FLAG_MISPREDICTED 1
#define FLAG_PREDICTED 2
#define TYPE_SHIFT 20
#define TYPE_COUNT 16

static const enum branch_kind kinds[TYPE_COUNT] = {
    [PERF_BR_COND] = BRANCH_CONDITIONAL,  [PERF_BR_UNCOND] = BRANCH_JUMP,
    [PERF_BR_IND] = BRANCH_INDIRECT,      [PERF_BR_CALL] = BRANCH_CALL,
    [PERF_BR_IND_CALL] = BRANCH_INDIRECT, [PERF_BR_RET] = BRANCH_RETURN,
    [PERF_BR_COND_CALL] = BRANCH_CALL,    [PERF_BR_COND_RET] = BRANCH_RETURN,
};

void branch_stack_decode(struct bytes entries, uint64_t period, taken_branch_visitor *visit,
                         void *context)
{
    struct cursor cursor = cursor_over(entries);
    const size_t count = entries.size / sizeof(struct perf_branch_entry);
    for (size_t i = 0; i < count; i++) {
        const uint64_t from = cursor_u64(&cursor);
        cursor_u64(&cursor); /* where it went */
        const uint64_t flags = cursor_u64(&cursor);
        if (from && flags & (FLAG_MISPREDICTED | FLAG_PREDICTED))
            visit(context, &(struct taken_branch){
                               .address = from,
                               .kind = kinds[flags >> TYPE_SHIFT & (TYPE_COUNT - 1)],
                               .mispredicted = flags & FLAG_MISPREDICTED,
                               .weight = period / count + (i < period % count),
                           });
    }
}
