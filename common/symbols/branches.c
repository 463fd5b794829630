#include "common/symbols/branches.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

static uint64_t sign_extend(uint64_t number, uint32_t bits)
{
    const uint64_t sign = UINT64_C(1) << bits >> 1;
    return ((number & (2 * sign - 1)) ^ sign) - sign;
}

static const struct x86_form {
    uint16_t mask, opcode; /* the first two bytes, little-endian */
    uint8_t opcode_bytes, displacement_bytes;
    bool through_slot;
} x86_forms[] = {
    {0x00fe, 0x00e8, 1, 4},       /* call, jmp */
    {0x00ff, 0x00eb, 1, 1},       /* short jmp */
    {0xf0ff, 0x800f, 2, 4},       /* conditional jumps */
    {0xffff, 0x15ff, 2, 4, true}, /* call *slot(%rip) */
    {0xffff, 0x25ff, 2, 4, true}, /* jmp *slot(%rip) */
};

static void find_x86(struct bytes code, uint64_t address, branch_vector *branches)
{
    for (size_t at = 0; at + 2 <= code.size; at++) {
        const uint32_t first = code.data[at] | (uint32_t)code.data[at + 1] << 8;
        for (size_t i = 0; i < ARRAY_COUNT(x86_forms); i++) {
            const struct x86_form *form = &x86_forms[i];
            if ((first & form->mask) != form->opcode)
                continue;
            struct cursor rest = cursor_over(code);
            cursor_bytes(&rest, at + form->opcode_bytes);
            const uint64_t distance = sign_extend(cursor_fixed(&rest, form->displacement_bytes),
                                                  8U * form->displacement_bytes);
            const uint64_t next = address + code.size - rest.left;
            if (!rest.failed)
                vector_push(branches, (struct direct_branch){address + at, next + distance,
                                                             form->through_slot});
        }
    }
}

static const struct arm_form {
    uint32_t mask, opcode;
    uint8_t shift, bits; /* of the distance, in instructions */
} arm_forms[] = {
    {0x7c000000, 0x14000000, 0, 26}, /* b, bl */
    {0xff000000, 0x54000000, 5, 19}, /* b.cond */
    {0x7e000000, 0x34000000, 5, 19}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, 5, 14}, /* tbz, tbnz */
};

#define ADRP_X16_MASK 0x9f00001f
#define ADRP_X16 0x90000010
#define LDR_X17_FROM_X16_MASK 0xffc003ff
#define LDR_X17_FROM_X16 0xf9400211

static uint64_t arm_slot(uint64_t address, uint32_t adrp, uint32_t ldr)
{
    const uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    return (address & ~UINT64_C(0xfff)) + (pages << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

static void find_arm(struct bytes code, uint64_t address, branch_vector *branches)
{
    struct cursor cursor = cursor_over(code);
    for (uint32_t previous = 0; cursor.left >= 4; address += 4) {
        const uint32_t word = cursor_u32(&cursor);
        for (size_t i = 0; i < ARRAY_COUNT(arm_forms); i++) {
            const struct arm_form *form = &arm_forms[i];
            if ((word & form->mask) == form->opcode)
                vector_push(branches, (struct direct_branch){
                                          address, address + 4 * sign_extend(word >> form->shift,
                                                                             form->bits)});
        }
        if ((previous & ADRP_X16_MASK) == ADRP_X16 &&
            (word & LDR_X17_FROM_X16_MASK) == LDR_X17_FROM_X16)
            vector_push(branches, (struct direct_branch){
                                      address - 4, arm_slot(address - 4, previous, word), true});
        previous = word;
    }
}

void branches_find(const char *arch, struct bytes code, uint64_t address, branch_vector *branches)
{
    if (string_equal(arch, "x86_64"))
        find_x86(code, address, branches);
    else if (string_equal(arch, "aarch64"))
        find_arm(code, address, branches);
}
