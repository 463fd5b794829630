/*
 * One function's code, with where its instructions start and where its jumps go. Places in it are
 * offsets from its start.
 */
#pragma once

#include "common/operands/effect.h"

#define ROUTINE_LIMIT_BYTES (256 * KIB)
#define NO_OFFSET UINT32_MAX

struct routine_jump {
    uint32_t from;
    uint32_t to;    /* NO_OFFSET if it leaves the function, or is computed */
    bool may_go_on; /* it has a condition */
};

struct routine {
    const struct arch *arch;
    uint8_t *code;
    uint32_t size; /* as far as it could be decoded */
    uint8_t *marks;
    VECTOR(struct routine_jump) jumps; /* and returns; in order */
};

/* Copies the code, of which it takes at most the limit. */
void routine_init(struct routine *routine, const struct arch *arch, struct bytes code);
void routine_deinit(struct routine *routine);

bool routine_has_instruction(const struct routine *routine, uint64_t offset);
bool routine_is_jumped_to(const struct routine *routine, uint32_t offset);
/* The instruction that ends there; or NO_OFFSET. */
uint32_t routine_previous(const struct routine *routine, uint32_t offset);
struct effect routine_effect(const struct routine *routine, uint32_t offset);
