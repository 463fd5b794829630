#include "common/unwind/code_path.h"

#define CALL_ALIGNMENT 16
#define MACHINE_RSP 4
#define SETS_FRAME_POINTER "\x48\x89\xe5" /* mov %rsp, %rbp */

/* The stack is aligned at every call. If not, the path has run on from one that never returns. */
static bool pass_call(struct code_path *path)
{
    const bool aligned =
        !path->has_called || (path->depth - path->call_depth) % CALL_ALIGNMENT == 0;
    path->has_called = true;
    path->call_depth = path->depth;
    return aligned;
}

/* `rest` starts at the ModRM byte. False if the stack pointer gets a value that we cannot know. */
static bool pass_wide(struct code_path *path, uint8_t rex, uint8_t opcode, const uint8_t *rest)
{
    const uint8_t middle = rest[0] >> 3 & 7;
    const bool targets_rsp = (rest[0] & 0xc7) == (0xc0 | MACHINE_RSP) && !(rex & 1);
    if (targets_rsp && (opcode == 0x81 || opcode == 0x83)) {
        int32_t constant = rest[1] < 128 ? rest[1] : rest[1] - 256;
        if (opcode == 0x81)
            memcpy(&constant, rest + 1, sizeof(constant));
        return (middle == 0 || middle == 5) && /* add, sub */
               code_path_move(path, middle == 0 ? constant : -(int64_t)constant);
    }
    if (opcode == 0x8b || opcode == 0x8d) /* mov, lea */
        return middle != MACHINE_RSP || (rex & 4);
    return !targets_rsp || (opcode != 0x89 && opcode != 0x01 && opcode != 0x29);
}

static bool is_call(const uint8_t *bytes)
{
    bytes += (bytes[0] & 0xf0) == 0x40;
    return bytes[0] == 0xe8 || (bytes[0] == 0xff && (bytes[1] >> 3 & 7) == 2);
}

static bool pass_instruction(struct code_path *path, const uint8_t *bytes)
{
    const uint8_t rex = (bytes[0] & 0xf0) == 0x40 ? *bytes++ : 0;
    const uint8_t opcode = bytes[0];
    const uint8_t group = opcode == 0xff ? bytes[1] >> 3 & 7 : 0;
    if (is_call(bytes))
        return pass_call(path);
    if ((opcode & 0xf8) == 0x58) {
        if (path->depth >= 0)
            path->popped_at[(opcode & 7) | (rex & 1) << 3] = path->depth;
        path->depth += WORD_BYTES;
    } else if ((opcode & 0xf8) == 0x50 || opcode == 0x68 || opcode == 0x6a || group == 6) {
        path->depth -= WORD_BYTES;
    } else if (rex & 8) {
        return pass_wide(path, rex, opcode, bytes + 1);
    }
    return opcode != 0xc9; /* leave */
}

static bool is_return(const struct code_path *path, UNUSED const uint8_t *bytes,
                      enum control_flow flow)
{
    return flow == FLOW_RETURN && path->depth >= 0 &&
           (!path->has_called ||
            (path->depth + WORD_BYTES - path->call_depth) % CALL_ALIGNMENT == 0);
}

const struct code_reading to_return_x86_64 = {instruction_decode_x86_64, pass_instruction,
                                              is_return};

static bool pass_prologue(struct code_path *path, const uint8_t *bytes)
{
    if (!path->has_frame_pointer &&
        memcmp(bytes, SETS_FRAME_POINTER, strlen(SETS_FRAME_POINTER)) == 0) {
        path->has_frame_pointer = true;
        path->frame_pointer_depth = path->depth;
    }
    return pass_instruction(path, bytes);
}

static bool is_framed_call(const struct code_path *path, const uint8_t *bytes,
                           UNUSED enum control_flow flow)
{
    return path->has_frame_pointer && is_call(bytes);
}

const struct code_reading through_prologue_x86_64 = {instruction_decode_x86_64, pass_prologue,
                                                     is_framed_call};
