/*
 * Where one version of CPython keeps what a stack is read from, in bytes from the start of each
 * structure. The headers of this folder also compile for the kernel and for the injected runtime.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define PYTHON_OLDEST_MINOR 8
#define PYTHON_NEWEST_MINOR 14

/* The same in every version. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_TYPE_SIZE = 32,
    PYTHON_BYTES_DATA = 32,
};

/*
 * From _PyRuntime to a thread's frame. These move between releases of one version. From 3.13 on,
 * _PyRuntime begins with a list of them, and the table has their places in that list.
 */
struct python_thread_offsets {
    __u16 first_interpreter, next_interpreter;
    __u16 first, next;
    __u16 id;    /* its pthread_t */
    __u16 frame; /* in 3.11 and 3.12, its innermost call of the evaluation loop */
};
#define PYTHON_FIRST_MINOR_WITH_OFFSETS 13

struct python_layout {
    __u16 minor;
    struct python_thread_offsets threads;
    __u16 call_frame, call_previous;
    __u16 frame_bytes, frame_previous, frame_code, frame_position, frame_owner;
    __u16 code_bytes;
    __u16 code_instructions; /* before 3.11, of a pointer to a bytes object */
    __u16 code_name, code_qualified_name, code_file, code_first_line, code_lines;
    __u16 ascii_bytes, unicode_bytes; /* before the characters of a string */
};

/* An interpreter as it is loaded in a process. */
struct python_runtime {
    __u64 address;   /* of _PyRuntime */
    __u64 code_type; /* of PyCode_Type */
    struct python_layout layout;
};
