/*
 * How HotSpot's generated code uses each processor, which its tables do not say. Both descriptions
 * are compiled everywhere, so that either can be tested on any machine.
 */
#pragma once

#include "common/unwind/arch.h"

/* How much of a frame exists at an instruction. */
enum frame_state {
    FRAME_ABSENT,    /* the return address is where the call put it */
    FRAME_RECORD,    /* just that and the caller's frame pointer are on the stack */
    FRAME_ALLOCATED, /* it has its size, but the registers are not saved in it */
    FRAME_WHOLE,
};

#define FRAME_STATE_WINDOW_BYTES 48
#define TRANSIT_LIMIT 5

struct java_machine {
    const struct arch *arch;
    /* The interpreter's registers. */
    uint8_t bytecode_pointer;
    uint8_t method; /* while it enters one */
    /* Where a caller's stack pointer and return address may be, between two methods. */
    struct transit_registers {
        uint8_t stack_pointer, return_address;
    } transits[TRANSIT_LIMIT];
    size_t transit_count;
    int8_t bytecode_slot; /* in words from the frame pointer, from JDK 9 on */

    /* Pure. It looks ahead from the instruction, for what is left of a prologue or an epilogue. */
    enum frame_state (*frame_state)(struct bytes code, uint32_t frame_bytes);
};

extern const struct java_machine java_machine_x86_64, java_machine_aarch64;
