/* The state of a walk by frames.h, which is too large for the stacks that it must run on. */
#pragma once

#include "record/python/cpython/words.h"

#define PYTHON_OBJECT_LIMIT 255 /* a mask, by which the kernel's verifier sees the bounds */

struct python_walk {
    __u64 frame; /* the next one; 0 after the outermost */
    /* In 3.11: the call of the evaluation loop that runs it, the one before, and that's frame. */
    __u64 call, outer_call, outer_frame;

    /* What the last step found. Each may be 0. */
    __u64 code_address;
    __u64 boundary; /* a word, if the evaluation loop was called for this frame */
    __u32 position;

    struct python_code code;
    __u64 hashed_file, file_hash; /* the last string, as a caller is often in the same file */
    __u64 scratch[2];
    __u8 object[PYTHON_OBJECT_LIMIT + 1 + sizeof(__u64)];
};
