#include "common/unwind/arch.h"

/* x0 to x30, sp and pc: the order of perf's samples and of struct sigcontext alike. */
static const uint8_t slots[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                22, 23, 24, 25, 26, 27, 28, 29, 30, 31, SLOT_PC};

/* mov x8, #SYS_rt_sigreturn; svc #0 */
static const uint8_t signal_return_code[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};
#define SIGINFO_BYTES 128
#define UCONTEXT_REGISTERS_OFFSET 184

static uint64_t code_address_mask(void)
{
#ifdef __aarch64__
    /*
     * The signature's width follows the kernel's address size, so let the processor strip one.
     * `hint 7` is xpaclri, which does nothing where nothing is signed.
     */
    register uint64_t mask __asm__("x30") = (UINT64_C(1) << 55) - 1;
    __asm__("hint 7" : "+r"(mask));
    return mask;
#else
    return (UINT64_C(1) << 48) - 1;
#endif
}

static struct call_instruction decode_call(const uint8_t code[CALL_WINDOW_BYTES])
{
    uint32_t word;
    memcpy(&word, code + CALL_WINDOW_BYTES - sizeof(word), sizeof(word));
    if ((word & 0xfc000000) == 0x94000000) { /* bl */
        const int64_t words = (int64_t)((word & 0x3ffffff) ^ 0x2000000) - 0x2000000;
        return (struct call_instruction){true, true, (words - 1) * 4};
    }
    /* blr, and its authenticating forms */
    return (struct call_instruction){.found = (word & 0xfefff000) == 0xd63f0000};
}

static const uint8_t system_call_code[] = {0x01, 0x00, 0x00, 0xd4};
#define SYSCALL_NUMBER_REGISTER 8
#define SYSCALL_EXECVE 221
#define SYSCALL_EXECVEAT 281

static bool calls_exec(const uint8_t code[CALL_WINDOW_BYTES], const struct registers *registers)
{
    const size_t size = sizeof(system_call_code);
    const uint64_t number = registers->values[SYSCALL_NUMBER_REGISTER];
    return memcmp(code + CALL_WINDOW_BYTES - size, system_call_code, size) == 0 &&
           (number == SYSCALL_EXECVE || number == SYSCALL_EXECVEAT);
}

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .register_count = 32,
    .stack_pointer = 31,
    .frame_pointer = 29,
    .first_argument = 0,
    .return_address = 30,
    .has_link_register = true,
    .result = 0,
    .preserved = (1U << 30) - (1U << 19), /* x19 to x29 */
    .system_call_code = {system_call_code, sizeof(system_call_code)},
    .calls_exec = calls_exec,
    .sample_mask = (UINT64_C(1) << ARRAY_COUNT(slots)) - 1,
    .sample_layout = {slots, ARRAY_COUNT(slots)},
    .signal_return_code = {signal_return_code, sizeof(signal_return_code)},
    .signal_context_offset = SIGINFO_BYTES + UCONTEXT_REGISTERS_OFFSET,
    .signal_layout = {slots, ARRAY_COUNT(slots)},
    .code_address_mask = code_address_mask,
    .decode_call = decode_call,
};
