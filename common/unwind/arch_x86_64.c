#include "common/unwind/arch.h"

/* clang-format off */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
/* clang-format on */

/* perf numbers the flags and the segment registers 9 to 15; they are left out. */
#define SAMPLE_MASK 0xff01ff
static const uint8_t sample_slots[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, SLOT_PC,
                                       R8,  R9,  R10, R11, R12, R13, R14, R15};

/* mov $SYS_rt_sigreturn, %rax; syscall */
static const uint8_t signal_return_code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
#define UCONTEXT_REGISTERS_OFFSET 40
static const uint8_t signal_slots[] = {R8,  R9,  R10, R11, R12, R13, R14, R15,    RDI,
                                       RSI, RBP, RBX, RDX, RAX, RCX, RSP, SLOT_PC};

static uint64_t code_address_mask(void)
{
    return UINT64_MAX;
}

/* The length of `ff /2` with this ModRM byte, and this byte after it. */
static size_t indirect_call_length(uint8_t modrm, uint8_t next)
{
    static const uint8_t displacement_bytes[] = {0, 1, 4};
    const uint8_t mode = modrm >> 6;
    if (mode == 3)
        return 2;
    const bool indexed = (modrm & 7) == 4;
    const uint8_t base = (indexed ? next : modrm) & 7;
    return 2 + indexed + (mode == 0 && base == 5 ? 4 : displacement_bytes[mode]);
}

static struct call_instruction decode_call(const uint8_t code[CALL_WINDOW_BYTES])
{
    const uint8_t *end = code + CALL_WINDOW_BYTES;
    if (end[-5] == 0xe8) {
        int32_t displacement;
        memcpy(&displacement, end - 4, sizeof(displacement));
        return (struct call_instruction){true, true, displacement};
    }
    for (size_t length = 2; length < CALL_WINDOW_BYTES; length++) {
        const uint8_t *start = end - length;
        if (start[0] == 0xff && (start[1] & 0x38) == 0x10 &&
            indirect_call_length(start[1], length > 2 ? start[2] : 0) == length)
            return (struct call_instruction){.found = true};
    }
    return (struct call_instruction){0};
}

static const uint8_t system_call_code[] = {0x0f, 0x05};
#define SYSCALL_EXECVE 59
#define SYSCALL_EXECVEAT 322

/* The kernel has overwritten the number's register, but C libraries load it just before. */
static bool calls_exec(const uint8_t code[CALL_WINDOW_BYTES],
                       UNUSED const struct registers *registers)
{
    const uint8_t *call = code + CALL_WINDOW_BYTES - sizeof(system_call_code);
    uint32_t number;
    memcpy(&number, call - sizeof(number), sizeof(number));
    return memcmp(call, system_call_code, sizeof(system_call_code)) == 0 && call[-5] == 0xb8 &&
           (number == SYSCALL_EXECVE || number == SYSCALL_EXECVEAT);
}

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .register_count = RIP + 1,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .first_argument = RDI,
    .return_address = RIP,
    .result = RAX,
    .preserved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .system_call_code = {system_call_code, sizeof(system_call_code)},
    .calls_exec = calls_exec,
    .sample_mask = SAMPLE_MASK,
    .sample_layout = {sample_slots, ARRAY_COUNT(sample_slots)},
    .signal_return_code = {signal_return_code, sizeof(signal_return_code)},
    .signal_context_offset = UCONTEXT_REGISTERS_OFFSET,
    .signal_layout = {signal_slots, ARRAY_COUNT(signal_slots)},
    .code_address_mask = code_address_mask,
    .decode_call = decode_call,
};
