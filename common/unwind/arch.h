/*
 * What the unwinder knows of a processor. Registers go by their DWARF numbers. Both descriptions
 * are compiled everywhere, so that either can be tested on any machine.
 */
#pragma once

#include "common/base/bytes.h"

#define REGISTER_LIMIT 32
#define WORD_BYTES 8

struct registers {
    uint64_t pc;
    uint64_t values[REGISTER_LIMIT];
    /* After a frame record that need not lie at its frame's top, the true one may be higher. */
    bool stack_pointer_is_guess;
};

/* In a list of registers, the program counter and a slot that is of no use. */
#define SLOT_PC 0xfe
#define SLOT_IGNORED 0xff

/* Which register each of a run of words holds. */
struct register_layout {
    const uint8_t *slots;
    size_t count;
};

#define CALL_WINDOW_BYTES 8

struct call_instruction {
    bool found;
    bool direct;
    int64_t displacement; /* of a direct call's target, from the return address */
};

struct arch {
    const char *name;
    uint8_t register_count;
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t first_argument;
    uint8_t return_address; /* the link register, or the column that stands for one */
    bool has_link_register;
    uint8_t result;     /* of a function or a system call */
    uint32_t preserved; /* a bit for each register that a function must leave as it found it */

    uint64_t sample_mask; /* for attr.sample_regs_user */
    struct register_layout sample_layout;

    /* The code that a signal handler returns to, and where it finds the interrupted registers. */
    struct bytes signal_return_code;
    uint32_t signal_context_offset; /* from the stack pointer */
    struct register_layout signal_layout;

    struct bytes system_call_code;
    /* For a thread in the kernel: whether the code that ends at its pc has asked for an exec. */
    bool (*calls_exec)(const uint8_t code[CALL_WINDOW_BYTES], const struct registers *registers);

    /* The bits of a return address that are not its signature. */
    uint64_t (*code_address_mask)(void);
    /* The call that ends where these bytes end. */
    struct call_instruction (*decode_call)(const uint8_t code[CALL_WINDOW_BYTES]);
};

extern const struct arch arch_x86_64, arch_aarch64;

#if defined(__x86_64__)
#define HOST_ARCH (&arch_x86_64)
#elif defined(__aarch64__)
#define HOST_ARCH (&arch_aarch64)
#else
#error "krecord runs on x86-64 and aarch64"
#endif

/* False if there are too few words. */
bool registers_load(struct registers *registers, struct register_layout layout, struct bytes words);
