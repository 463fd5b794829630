/*
 * A Python stack as its walkers hand it over: words, innermost first, and a copy of the names and
 * lines of each code object when it is first met. It can then be read after its process has gone.
 */
#pragma once

#include "record/python/cpython/layout.h"

#define PYTHON_KEY_BITS 44
#define PYTHON_POSITION_BITS 18
#define PYTHON_NO_POSITION ((1U << PYTHON_POSITION_BITS) - 1)
#define PYTHON_STRING_LIMIT 512 /* this and the next are powers of two */
#define PYTHON_LINES_LIMIT 8192
#define PYTHON_STEP_LIMIT 1024

/* No address in user space has these bits. */
#define PYTHON_WORD (1ULL << 63)
#define PYTHON_BOUNDARY (1ULL << 62)
/* In the injected runtime, the last word of a stack that lacks its outermost frames. */
#define PYTHON_CUT UINT64_MAX

struct python_code {
    __u64 key; /* tells it from any other that was or will be at its address */
    __u64 address, name, file, lines;
    __u32 first_line, minor;
};

struct python_code_copy {
    struct python_code code;
    __u16 name_bytes, file_bytes, lines_bytes; /* 0 for what could not be read */
    __u8 name_width, file_width;
    __u64 has_all_lines;
    __u8 name[PYTHON_STRING_LIMIT], file[PYTHON_STRING_LIMIT];
    __u8 lines[PYTHON_LINES_LIMIT];
};

static inline __u64 python_frame_word(__u64 key, __u32 position)
{
    return PYTHON_WORD | key << PYTHON_POSITION_BITS | position;
}

/*
 * Follows the frames that one call of the evaluation loop runs, with an address within that call's
 * native frame, or 0. Before 3.11 each frame has a call of its own, and there are no such words.
 */
static inline __u64 python_boundary_word(__u64 address)
{
    return PYTHON_WORD | PYTHON_BOUNDARY | address;
}

static inline __u64 python_word_value(__u64 word)
{
    return word & ~(PYTHON_WORD | PYTHON_BOUNDARY);
}
