/* From an input's ids of stacks to the profile's. */
#pragma once

#include "common/profile/id_table.h"
#include "common/profile/profile.h"

/* The first input's stacks keep their order, and need no table unless damage leaves gaps. */
struct stack_ids {
    uint32_t in_order;    /* so many from STACK_FIRST_DEFINED on follow STACK_DAMAGED */
    struct id_table rest; /* by how far they lie beyond those */
};

static inline uint32_t stack_ids_get(const struct stack_ids *ids, uint32_t id)
{
    if (id < STACK_FIRST_DEFINED)
        return id;
    const uint32_t rank = id - STACK_FIRST_DEFINED;
    return rank < ids->in_order ? STACK_DAMAGED + 1 + rank
                                : id_table_get(&ids->rest, rank - ids->in_order, STACK_DAMAGED);
}

/* A copy of an input for one pass, with which input_stack() works. It must not move. */
struct mapped_input {
    struct input input;
    struct stack_ids own_ids;
};

void mapped_input_init(struct mapped_input *mapped, const struct profile *profile,
                       const struct input *input);
void mapped_input_deinit(struct mapped_input *mapped);
#define AUTO_MAPPED_INPUT CLEANUP(mapped_input_deinit)
