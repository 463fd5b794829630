/* Machine code to instructions, through GNU objdump. */
#pragma once

#include "common/base/arena.h"
#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/code/instruction.h"

enum syntax {
    SYNTAX_ATT,
    SYNTAX_INTEL
};

struct disassembler_options {
    const char *objdump; /* NULL looks for one that knows the architecture */
    enum syntax syntax;
};

struct machine_code {
    const struct architecture *architecture;
    uint64_t address;
    struct bytes bytes;
};

/* Appends instructions that cover the code without a gap. Their texts are in the arena. */
MUST_CHECK struct error *disassemble(const struct machine_code *code,
                                     const struct disassembler_options *options,
                                     struct arena *arena, instruction_vector *instructions);

/* The parser behind it. Appends nothing unless the output starts at the code's address. */
void objdump_parse(struct bytes output, const struct machine_code *code, struct arena *arena,
                   instruction_vector *instructions);
