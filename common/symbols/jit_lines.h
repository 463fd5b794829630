/* The source lines that a jitdump file gives for a piece of code. */
#pragma once

#include "common/base/interner.h"
#include "common/symbols/jit_dump.h"

/* It holds up to the next one. */
struct jit_line {
    uint32_t offset; /* in the code */
    uint32_t line;
    const char *file;
};
typedef VECTOR(struct jit_line) jit_line_vector;

/* Replaces them, in the order of their offsets; with none if any is amiss. `files` keeps names. */
void jit_lines_read(struct jit_dump *dump, const struct jit_code *code, struct interner *files,
                    jit_line_vector *lines);
/* Or NULL. */
const struct jit_line *jit_line_at(const jit_line_vector *lines, uint64_t offset);
