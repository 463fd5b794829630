/*
 * Finds the instructions by which a function returns. The kernel's own return probes replace the
 * return address, which makes a C++ exception terminate the program and a cancelled thread keep its
 * locks; a probe on a return instruction changes nothing that an unwinder can see.
 */
#pragma once

#include "common/base/vector.h"
#include "common/unwind/instruction.h"

#define EXIT_LIMIT 8

struct code_reader {
    instruction_decoder *decode;
    void *context;
    /*
     * Copies up to INSTRUCTION_LIMIT_BYTES, and returns how many bytes of the function that holds
     * the address are left from there. 0 means that it is no code that may be probed.
     */
    uint64_t (*read)(void *context, uint64_t address, uint8_t *bytes);
};

/*
 * Follows every branch from the entry, into tail calls too, so that it never takes data for code.
 * False if some path cannot be followed, or there are no exits or too many.
 */
bool exits_find(const struct code_reader *code, uint64_t entry, u64_vector *exits);
/* Whether the kernel accepts a probe on the instruction. */
bool exits_can_probe(const struct code_reader *code, uint64_t address);
