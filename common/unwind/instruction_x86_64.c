#include "common/unwind/instruction.h"

#include "common/unwind/encoding_x86_64.h"

static enum control_flow flow_of(const struct x86_encoding *encoding)
{
    /* Processors disagree on what a 16-bit branch is. */
    const bool is_sure = !encoding->narrow || encoding->wide;
    switch (encoding->form) {
    case 'f':
        return encoding->extension == 4 || encoding->extension == 5 ? FLOW_UNKNOWN : FLOW_NEXT;
    case 'b':
        return FLOW_BRANCH;
    case 'j':
        return FLOW_JUMP;
    case 'B':
        return is_sure ? FLOW_BRANCH : FLOW_UNKNOWN;
    case 'J':
        return is_sure ? FLOW_JUMP : FLOW_UNKNOWN;
    case 'c':
        return is_sure ? FLOW_NEXT : FLOW_UNKNOWN;
    case 'r':
        return FLOW_RETURN;
    case 't':
        return FLOW_TRAP;
    default:
        return FLOW_NEXT;
    }
}

struct instruction_flow instruction_decode_x86_64(struct bytes code)
{
    struct x86_encoding encoding;
    if (!x86_encoding_read(code, &encoding))
        return (struct instruction_flow){FLOW_UNKNOWN};
    const bool begins_transaction =
        !encoding.map && encoding.opcode == 0xc7 && encoding.extension == 7;
    if (begins_transaction)
        return (struct instruction_flow){FLOW_UNKNOWN};
    return (struct instruction_flow){flow_of(&encoding), encoding.size,
                                     (int64_t)(encoding.size + (uint64_t)encoding.constant),
                                     encoding.locks || encoding.has_idle_segment};
}
