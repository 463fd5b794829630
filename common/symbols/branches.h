/*
 * Finds where machine code may branch to, without a disassembler. On x86-64, whose instructions
 * have no fixed start, some findings are mirages: believe one only if it hits a known address.
 */
#pragma once

#include "common/base/bytes.h"
#include "common/base/vector.h"

struct direct_branch {
    uint64_t address; /* of the instruction; on aarch64, of the first that computes the slot */
    uint64_t target;
    bool through_slot; /* the target is memory that holds the destination */
};

typedef VECTOR(struct direct_branch) branch_vector;

void branches_find(const char *arch, struct bytes code, uint64_t address, branch_vector *branches);
