#include "common/unwind/instruction.h"

#include "common/base/cursor.h"

/* The first that matches wins. */
static const struct encoding {
    uint32_t mask, value;
    enum control_flow flow;
    uint8_t distance_shift, distance_bits;
} encodings[] = {
    {0xfc000000, 0x14000000, FLOW_JUMP, 0, 26},   /* b */
    {0xff000000, 0x54000000, FLOW_BRANCH, 5, 19}, /* b.cond */
    {0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14}, /* tbz, tbnz */
    {0xffffffff, 0xd65f03c0, FLOW_RETURN},
    {0xfefff000, 0xd63f0000, FLOW_NEXT},    /* blr */
    {0xfe000000, 0xd6000000, FLOW_UNKNOWN}, /* br; and retaa, which takes no probe */
    {0xffe0001f, 0xd4200000, FLOW_TRAP},    /* brk */
    {0xffff0000, 0x00000000, FLOW_TRAP},    /* udf */
    {0, 0, FLOW_NEXT},
};

struct instruction_flow instruction_decode_aarch64(struct bytes code)
{
    struct cursor cursor = cursor_over(code);
    const uint32_t word = cursor_u32(&cursor);
    if (cursor.failed)
        return (struct instruction_flow){FLOW_UNKNOWN};
    const struct encoding *encoding = encodings;
    while ((word & encoding->mask) != encoding->value)
        encoding++;
    const bool exclusive = (word & 0x3f000000) == 0x08000000;
    struct instruction_flow instruction = {encoding->flow, sizeof(word),
                                           .refuses_probe = exclusive};
    if (encoding->distance_bits) {
        const int64_t sign = INT64_C(1) << (encoding->distance_bits - 1);
        const int64_t field = (int64_t)(word >> encoding->distance_shift) & (2 * sign - 1);
        instruction.distance = ((field ^ sign) - sign) * 4;
    }
    return instruction;
}
