/*
 * Decides when samples can do with short copies of the stack. A sample takes its whole copy's room
 * in the ring, however little of it the stack fills, so short copies let a small ring last longer.
 * A stack that outgrows them is cut until the recorder has seen it, so each such return to full
 * copies makes the next attempt wait much longer.
 */
#pragma once

#include "common/base/macros.h"

/* Set short_bytes, and zero the rest. */
struct copy_policy {
    uint32_t short_bytes;
    bool wants_short;
    uint32_t return_count;
    uint64_t shallow_count; /* of the last samples, in a row */
};

/* The size of short copies; 0 if they would gain too little. */
uint32_t copy_policy_short_bytes(uint32_t full_bytes);
/* `needed_bytes` is how much of its stack a sample needed to be unwound. */
void copy_policy_observe(struct copy_policy *policy, size_t needed_bytes);
