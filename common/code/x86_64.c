/* Classifies x86-64 instructions, as objdump spells them in AT&T or Intel syntax. */
#include "common/base/text.h"
#include "common/code/instruction.h"

static const char prefixes[] =
    "lock rep repz repnz repe repne notrack bnd data16 addr32 cs ds es fs "
    "gs ss rex* xacquire xrelease {*";

static enum flow flow_of(const char *mnemonic)
{
    if (word_is_among(mnemonic, "jmp* ljmp*"))
        return FLOW_JUMP;
    if (word_is_among(mnemonic, "j* loop* xbegin*"))
        return FLOW_BRANCH;
    if (word_is_among(mnemonic, "call* lcall*"))
        return FLOW_CALL;
    if (word_is_among(mnemonic, "ret* lret* iret* sysret*"))
        return FLOW_RETURN;
    return word_is_among(mnemonic, "ud0 ud1 ud2 int3") ? FLOW_STOP : FLOW_NEXT;
}

static bool has_memory_operand(const char *operands)
{
    return strpbrk(operands, "([:") != NULL;
}

static bool is_scalar_sse(const char *name)
{
    if (word_is_among(name, "p* broadcast*")) /* pminsd and its like end as scalars do */
        return false;
    return string_ends_with(name, "ss") || string_ends_with(name, "sd") ||
           string_ends_with(name, "sh") ||
           word_is_among(name, "cvtsi2* cvtusi2* cvtss2* cvtsd2* cvttss2* cvttsd2* cvtsh2* "
                               "cvttsh2* movd movq movw");
}

/* Scalar code uses packed instructions to clear and copy registers, and to change signs. */
static bool serves_scalar_code(const char *name, const char *operands)
{
    if (word_is_among(name, "xorp* andp* andnp* orp*"))
        return true;
    if (word_is_among(name, "movap*"))
        return !has_memory_operand(operands);
    const char *last = strrchr(operands, ',');
    return string_equal(name, "pxor") && last && string_starts_with(operands, last + 1) &&
           operands[strlen(last + 1)] == ',';
}

static uint32_t simd_traits(const char *mnemonic, const char *operands)
{
    const char *name = mnemonic + (mnemonic[0] == 'v');
    const bool wide = strstr(operands, "ymm") || strstr(operands, "zmm");
    if (!wide && serves_scalar_code(name, operands))
        return 0;
    const bool computes = word_is_among(name, "add* sub* mul* div* sqrt* rsqrt* rcp* min* max* "
                                              "fm* fnm* hadd* hsub* dpp* round* cmp* comi* ucomi*");
    return (wide || !is_scalar_sse(name) ? TRAIT_VECTOR : 0) | (computes ? TRAIT_FLOAT : 0);
}

static uint32_t traits_of(const char *mnemonic, const char *operands)
{
    if (strstr(operands, "mm"))
        return simd_traits(mnemonic, operands);
    if (string_starts_with(mnemonic, "xchg")) {
        if (has_memory_operand(operands)) /* locked without the prefix */
            return TRAIT_ATOMIC;
        return word_is_among(operands, "%ax,%ax ax,ax") ? TRAIT_PADDING : 0;
    }
    if (word_is_among(mnemonic, "nop* int3"))
        return TRAIT_PADDING;
    return word_is_among(mnemonic, "fadd* fsub* fmul* fdiv* fsqrt") ? TRAIT_FLOAT : 0;
}

static void classify(struct instruction *instruction)
{
    char mnemonic[32];
    const char *operands = instruction->text;
    bool locked = false;
    do {
        operands = word_take(operands, mnemonic, sizeof(mnemonic));
        locked |= string_equal(mnemonic, "lock");
    } while (*operands && word_is_among(mnemonic, prefixes));

    instruction->traits = locked ? TRAIT_ATOMIC : traits_of(mnemonic, operands);
    instruction->flow = flow_of(mnemonic);
    const bool transfers = instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP ||
                           instruction->flow == FLOW_BRANCH;
    if (!transfers || instruction_take_target(instruction, operands))
        return;
    if (instruction->flow != FLOW_CALL)
        instruction->flow = FLOW_INDIRECT_JUMP;
    const char *slot = strstr(operands, "# ");
    if (slot)
        instruction_take_target(instruction, slot + 2);
}

const struct architecture x86_64_architecture = {
    .name = "x86_64",
    .machine = "i386:x86-64",
    .package = "binutils-x86-64-linux-gnu",
    .has_intel_syntax = true,
    .classify = classify,
};
