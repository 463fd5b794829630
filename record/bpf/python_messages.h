/* What the walker of Python's frames in the kernel and the recorder agree on. */
#pragma once

#include "record/python/cpython/words.h"

#define PYTHON_PROCESS_LIMIT 4096
#define PYTHON_WORD_LIMIT 1280

struct python_control {
    __u32 is_wanted; /* from when the first interpreter is found */
    __u32 epoch;     /* a change has every code object told again */
};

enum python_message_kind {
    PYTHON_TELLS_CODE,
    PYTHON_TELLS_STACK,
};

struct python_code_message {
    __u32 kind, pid;
    struct python_code_copy copy;
};

/* Its sample has the same tid and stack pointer, and was taken just before or after it. */
struct python_stack_head {
    __u32 kind, tid;
    __u64 stack_pointer;
    __u64 began_ns, ended_ns;
    __u32 word_count;
    __u16 is_whole;
    __u8 precedes_sample; /* for certain. The thread may have been preempted between them */
    __u8 is_used;         /* the recorder's own mark */
};

struct python_stack_message {
    struct python_stack_head head;
    __u64 words[PYTHON_WORD_LIMIT];
};
