/* Follows machine code along its branches, keeping account of what it does to the stack. */
#pragma once

#include "common/unwind/arch.h"
#include "common/unwind/instruction.h"

/* One way through the code. Depths count up from the stack pointer at its start. */
struct code_path {
    size_t position;
    int32_t depth;
    bool has_called; /* on aarch64: and has not loaded the link register since */
    int32_t call_depth;
    bool has_frame_pointer;
    int32_t frame_pointer_depth;
    /* By the machine's numbers; or NO_SLOT. */
    int32_t popped_at[REGISTER_LIMIT], pushed_at[REGISTER_LIMIT];
};

#define NO_SLOT INT32_MIN
#define FRAME_LIMIT_BYTES (16 * MIB)

struct code_reading {
    instruction_decoder *decode;
    /* Of an instruction that goes on to the next. False if the stack pointer is then unknown. */
    bool (*pass)(struct code_path *path, const uint8_t *bytes);
    /* Before an instruction. */
    bool (*is_goal)(const struct code_path *path, const uint8_t *bytes, enum control_flow flow);
};

/* `has_called`: the position is a return address. */
struct code_path code_path_start(size_t position, bool has_called);
/* Leaves the path at the first goal that it finds. */
bool code_path_search(struct code_path *path, struct bytes code,
                      const struct code_reading *reading);
/* False if no frame is that large. */
bool code_path_move(struct code_path *path, int64_t bytes);

/* To a return that leaves the stack as the caller had it. */
extern const struct code_reading to_return_x86_64, to_return_aarch64;
/* From a function's start to its first call after it has set its frame pointer. */
extern const struct code_reading through_prologue_x86_64;
