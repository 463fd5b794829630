/* Classifies aarch64 instructions, as objdump spells them. */
#include "common/base/text.h"
#include "common/code/instruction.h"

#include <ctype.h>

static const struct {
    const char *mnemonics;
    enum flow flow;
} flows[] = {
    {"b", FLOW_JUMP},
    {"b.* bc.* cbz cbnz tbz tbnz", FLOW_BRANCH},
    {"bl blr*", FLOW_CALL},
    {"br braa* brab*", FLOW_INDIRECT_JUMP},
    {"ret* eret*", FLOW_RETURN},
    {"brk udf hlt", FLOW_STOP},
};

static const char exclusives[] = "ldxr* ldaxr* ldxp ldaxp stxr* stlxr* stxp stlxp";
static const char lse_atomics[] = "cas* swp* ldadd* ldclr* ldeor* ldset* ldsmax* ldsmin* ldumax* "
                                  "ldumin* stadd* stclr* steor* stset* stsmax* stsmin* stumax* "
                                  "stumin*";

/* Whole registers count (q0, v0.4s, z0.s, p0); one element of a register (v0.s[1]) does not. */
static bool names_a_vector(const char *operands)
{
    for (const char *next = operands; *next; next++) {
        const bool starts_word = next == operands || !isalnum((unsigned char)next[-1]);
        if (!starts_word || !strchr("qvzp", *next) || !isdigit((unsigned char)next[1]))
            continue;
        const char *after = next + 1 + strspn(next + 1, "0123456789");
        if (*next != 'v' || (*after == '.' && isdigit((unsigned char)after[1])))
            return true;
    }
    return false;
}

/* Scalar code uses vector instructions to clear and copy registers. */
static bool serves_scalar_code(const char *mnemonic, const char *operands)
{
    if (string_equal(mnemonic, "movi"))
        return string_ends_with(operands, "#0x0");
    return string_equal(mnemonic, "mov") && operands[0] == 'v';
}

static uint32_t traits_of(const char *mnemonic, const char *operands)
{
    if (word_is_among(mnemonic, exclusives))
        return TRAIT_ATOMIC | TRAIT_EXCLUSIVE;
    if (word_is_among(mnemonic, lse_atomics))
        return TRAIT_ATOMIC;
    if (word_is_among(mnemonic, "nop udf"))
        return TRAIT_PADDING;
    const bool vector = names_a_vector(operands) && !serves_scalar_code(mnemonic, operands);
    const bool computes = mnemonic[0] == 'f' && !word_is_among(mnemonic, "fmov fcvt* fcsel fdup");
    return (vector ? TRAIT_VECTOR : 0) | (computes ? TRAIT_FLOAT : 0);
}

static void classify(struct instruction *instruction)
{
    char mnemonic[32];
    const char *operands = word_take(instruction->text, mnemonic, sizeof(mnemonic));
    instruction->traits = traits_of(mnemonic, operands);
    for (size_t i = 0; i < ARRAY_COUNT(flows); i++)
        if (word_is_among(mnemonic, flows[i].mnemonics))
            instruction->flow = flows[i].flow;
    if (instruction->flow != FLOW_NEXT) {
        const char *last_space = strrchr(operands, ' ');
        instruction_take_target(instruction, last_space ? last_space + 1 : operands);
    }
}

const struct architecture aarch64_architecture = {
    .name = "aarch64",
    .machine = "aarch64",
    .package = "binutils-aarch64-linux-gnu",
    .comment = "//",
    .classify = classify,
};
