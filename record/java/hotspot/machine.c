#include "record/java/hotspot/machine.h"

#include "common/base/cursor.h"
#include "common/unwind/instruction.h"

#define RECORD_BYTES 16
/* The longest run without a telling instruction is the safepoint poll before a return. */
#define LOOKAHEAD_INSTRUCTIONS 6

static bool starts_with(struct bytes code, const char *prefix)
{
    return code.size >= strlen(prefix) && !memcmp(code.data, prefix, strlen(prefix));
}

/* The signed number of 1 or 4 bytes with which an instruction ends. */
static int64_t operand_after(struct bytes instruction, size_t opcode_bytes)
{
    struct cursor cursor = cursor_over(instruction);
    cursor_bytes(&cursor, opcode_bytes);
    return cursor.left == 1 ? (int8_t)cursor_u8(&cursor) : (int32_t)cursor_u32(&cursor);
}

/* False if the instruction tells nothing. */
static bool state_before_x86_64(struct bytes code, int64_t frame_bytes, enum frame_state *state)
{
    if (starts_with(code, "\x55") || starts_with(code, "\xc3")) { /* push %rbp; ret */
        *state = FRAME_ABSENT;
    } else if (starts_with(code, "\x5d")) { /* pop %rbp */
        *state = FRAME_RECORD;
    } else if (starts_with(code, "\x48\x83\xec") || starts_with(code, "\x48\x81\xec")) { /* sub */
        const int64_t so_far = frame_bytes - operand_after(code, 3);
        *state = so_far == WORD_BYTES     ? FRAME_ABSENT
                 : so_far == RECORD_BYTES ? FRAME_RECORD
                                          : FRAME_WHOLE;
    } else if (starts_with(code, "\x48\x89\x6c\x24") || starts_with(code, "\x48\x89\xac\x24")) {
        /* mov %rbp, N(%rsp) */
        *state =
            operand_after(code, 4) == frame_bytes - RECORD_BYTES ? FRAME_ALLOCATED : FRAME_WHOLE;
    } else { /* add N, %rsp; leave; call */
        *state = FRAME_WHOLE;
        return starts_with(code, "\x48\x83\xc4") || starts_with(code, "\x48\x81\xc4") ||
               starts_with(code, "\xc9") || starts_with(code, "\xe8") ||
               starts_with(code, "\x41\xff\xd2");
    }
    return true;
}

static enum frame_state frame_state_x86_64(struct bytes code, uint32_t frame_bytes)
{
    enum frame_state state = FRAME_WHOLE;
    for (uint32_t i = 0; i < LOOKAHEAD_INSTRUCTIONS; i++) {
        const struct instruction_flow next = instruction_decode_x86_64(code);
        if (!next.size ||
            state_before_x86_64((struct bytes){code.data, next.size}, frame_bytes, &state) ||
            (next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH))
            break;
        code = (struct bytes){code.data + next.size, code.size - next.size};
    }
    return state;
}

static bool state_before_aarch64(uint32_t word, uint32_t frame_bytes, enum frame_state *state)
{
    const bool is_whole_frame = (word >> 10 & 0xfff) == frame_bytes;
    if (word == 0xd65f03c0 || word == 0xa9bf7bfd) { /* ret; stp x29, x30, [sp, #-16]! */
        *state = FRAME_ABSENT;
    } else if (word == 0xa8c17bfd || word == 0xcb2863ff) {
        *state = FRAME_RECORD;                      /* ldp x29, x30, [sp], #16; sub sp, sp, x8 */
    } else if ((word & 0xffc07fff) == 0xa9007bfd) { /* stp x29, x30, [sp, #N] */
        *state = FRAME_ALLOCATED;
    } else if ((word & 0xffc003ff) == 0xd10003ff) { /* sub sp, sp, #N */
        *state = is_whole_frame                                       ? FRAME_ABSENT
                 : (word >> 10 & 0xfff) == frame_bytes - RECORD_BYTES ? FRAME_RECORD
                                                                      : FRAME_WHOLE;
    } else if ((word & 0xffc003ff) == 0x910003ff) { /* add sp, sp, #N */
        *state = is_whole_frame ? FRAME_ALLOCATED : FRAME_WHOLE;
    } else { /* ldp x29, x30, [sp, #N]; add sp, sp, x8; mov sp, x29; b and bl; br and blr */
        *state = FRAME_WHOLE;
        return (word & 0xffc07fff) == 0xa9407bfd || word == 0x8b2863ff || word == 0x910003bf ||
               (word & 0x7c000000) == 0x14000000 || (word & 0xffdffc1f) == 0xd61f0000;
    }
    return true;
}

static enum frame_state frame_state_aarch64(struct bytes code, uint32_t frame_bytes)
{
    enum frame_state state = FRAME_WHOLE;
    struct cursor cursor = cursor_over(code);
    for (uint32_t i = 0; i < LOOKAHEAD_INSTRUCTIONS; i++)
        if (state_before_aarch64(cursor_u32(&cursor), frame_bytes, &state))
            break;
    return state;
}

/* clang-format off */
enum { RAX = 0, RBX = 3, RDI = 5, RSP = 7, R11 = 11, R13 = 13 };
/* clang-format on */

/* The transits: entering a method, leaving one, leaving a native one, and within an adapter. */
const struct java_machine java_machine_x86_64 = {
    .arch = &arch_x86_64,
    .bytecode_pointer = R13,
    .method = RBX,
    .transits = {{R13, RAX}, {RBX, R13}, {R11, RDI}, {RSP, RAX}},
    .transit_count = 4,
    .bytecode_slot = -8,
    .frame_state = frame_state_x86_64,
};

/* The transits: entering a method from JDK 20 on and before; leaving one, twice; and at a call. */
const struct java_machine java_machine_aarch64 = {
    .arch = &arch_aarch64,
    .bytecode_pointer = 22,
    .method = 12,
    .transits = {{19, 30}, {13, 30}, {20, 30}, {9, 30}, {31, 30}},
    .transit_count = 5,
    .bytecode_slot = -9,
    .frame_state = frame_state_aarch64,
};
