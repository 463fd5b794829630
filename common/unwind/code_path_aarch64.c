#include "common/unwind/code_path.h"

#define SP 31
#define LINK_REGISTER 30

static uint32_t bits(uint32_t word, uint32_t first, uint32_t count)
{
    return word >> first & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, uint32_t first, uint32_t count)
{
    const int32_t sign = 1 << (count - 1);
    return ((int32_t)bits(word, first, count) ^ sign) - sign;
}

/* A load or store at the stack pointer. Only whole general registers are listed. */
struct stack_access {
    bool loads;
    int32_t offset, move;
    uint32_t registers[2], count;
};

static bool decode_access(uint32_t word, struct stack_access *access)
{
    *access = (struct stack_access){.loads = bits(word, 22, 1),
                                    .registers = {bits(word, 0, 5), bits(word, 10, 5)}};
    const bool is_vector = bits(word, 26, 1);
    const uint32_t size = bits(word, 30, 2);
    if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
        const int32_t offset = signed_bits(word, 15, 7) * (4 << (is_vector ? size : size / 2));
        access->offset = bits(word, 23, 2) == 1 ? 0 : offset;
        access->move = bits(word, 23, 1) ? offset : 0;
        access->count = !is_vector && size == 2 ? 2 : 0;
    } else if ((word & 0x3b200400) == 0x38000400) { /* ldr and str that move their base */
        access->move = signed_bits(word, 12, 9);
        access->offset = bits(word, 11, 1) ? access->move : 0;
        access->count = !is_vector && size == 3;
    } else if ((word & 0xff800000) == 0xf9000000) { /* and those with an offset */
        access->offset = (int32_t)bits(word, 10, 12) * WORD_BYTES;
        access->count = 1;
    } else {
        return false;
    }
    return bits(word, 5, 5) == SP;
}

/* A register that the path itself saves and restores still has its value at the path's start. */
static bool pass_access(struct code_path *path, const struct stack_access *access)
{
    for (uint32_t i = 0; i < access->count; i++) {
        const uint32_t number = access->registers[i];
        const int32_t slot = path->depth + access->offset + (int32_t)i * WORD_BYTES;
        const bool is_link = number == LINK_REGISTER;
        if (!access->loads && is_link && path->has_called)
            return false; /* the call never returns, and this is the next function */
        if (!access->loads) {
            if (path->pushed_at[number] == NO_SLOT)
                path->pushed_at[number] = slot;
            continue;
        }
        if (path->pushed_at[number] != slot)
            path->popped_at[number] = slot;
        path->has_called &= !is_link;
    }
    return code_path_move(path, access->move);
}

static bool pass_instruction(struct code_path *path, const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof(word));
    struct stack_access access;
    if (decode_access(word, &access))
        return pass_access(path, &access);
    if ((word & 0xbf8003ff) == 0x910003ff) { /* add or sub sp, sp, #constant */
        const int64_t constant = (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1);
        return code_path_move(path, bits(word, 30, 1) ? -constant : constant);
    }
    path->has_called |= (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
    const bool may_set_sp = (word & 0x3f000000) == 0x11000000 || /* add, sub: a constant */
                            (word & 0x3fe00000) == 0x0b200000 || /* or an extended register */
                            (word & 0x7f800000) == 0x12000000;   /* and */
    return !may_set_sp || bits(word, 0, 5) != SP;
}

static bool is_return(const struct code_path *path, UNUSED const uint8_t *bytes,
                      enum control_flow flow)
{
    return flow == FLOW_RETURN && path->depth >= 0 && !path->has_called;
}

const struct code_reading to_return_aarch64 = {instruction_decode_aarch64, pass_instruction,
                                               is_return};
