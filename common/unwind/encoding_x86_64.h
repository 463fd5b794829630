/* Takes an x86-64 instruction apart into its fields, and leaves their meaning to others. */
#pragma once

#include "common/base/bytes.h"

#define X86_LIMIT_BYTES 15
#define X86_NO_REGISTER 0xff

/* Registers have the processor's numbers: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8... */
struct x86_encoding {
    uint8_t size;
    uint8_t map; /* 0 for plain opcodes; 1, 2 and 3 for those after 0f, 0f 38 and 0f 3a */
    uint8_t opcode;
    char form; /* see encoding_x86_64.c */

    uint8_t rex;
    uint8_t repeat; /* 0xf2, 0xf3 or 0 */
    bool narrow, wide, locks;
    bool has_idle_segment; /* es, cs, ss or ds */
    bool has_hidden_base;  /* fs or gs; or the address is cut to 32 bits */
    bool is_vex, is_evex, broadcasts;
    uint8_t vector_bytes;
    uint8_t extra_register; /* of VEX */

    uint8_t reg, extension; /* one field of ModRM, as a register and as part of the opcode */
    uint8_t base; /* without memory: the other register of ModRM, or the one in the opcode */
    uint8_t index, scale;
    bool has_memory, is_relative, has_short_displacement;
    int64_t displacement, constant;
};

/* False if it is cut short, or its length is not known for sure. */
bool x86_encoding_read(struct bytes code, struct x86_encoding *encoding);
