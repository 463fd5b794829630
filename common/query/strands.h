/*
 * The stacks that have a cost at or under them, as a tree of strands: runs of stacks with
 * consecutive ids, which neither branch nor have a cost before their end. Stacks that never repeat
 * make about two strands each, however deep they are.
 */
#pragma once

#include "common/profile/cost.h"
#include "common/profile/profile.h"

/* One location of a stack's last frame. */
struct stack_level {
    uint32_t stack;
    uint32_t level; /* 0 is the innermost */
};

/* Links of 0 mean none. */
struct strand {
    uint32_t first, last;               /* stacks */
    uint32_t first_child, next_sibling; /* by falling id: of stored sums, lightest first */
    struct cost self;                   /* of the last stack */
    struct cost total;

    /* For whoever walks along it. */
    struct stack_level at;
    uint32_t next_in_call;
};

typedef VECTOR(struct strand) strand_vector;

/* Strand 0 is STACK_EMPTY, whose own cost is left out. */
void strands_build(strand_vector *strands, const struct profile *profile, const cost_list *costs);
