/*
 * Walks a thread's Python frames, for whoever can read its memory: the kernel, the thread itself,
 * or krecord. The file that includes this defines python_read(). Nothing that it gives is trusted.
 */
#pragma once

#include "record/python/cpython/walk.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))
#define PYTHON_OWNED_BY_C 3 /* and above */
#define PYTHON_REFERENCE_TAGS 3ULL

/* All the bytes, or false. */
PYTHON_INLINE bool python_read(const void *memory, __u64 address, void *bytes, __u32 size);

typedef __u64 __attribute__((may_alias)) python_u64;
typedef __u32 __attribute__((may_alias)) python_u32;
#define PYTHON_MEMBER(type, walk, offset) \
    (*(const type *)((walk)->object + ((offset)&PYTHON_OBJECT_LIMIT)))

/* 0 if it cannot be read. */
PYTHON_INLINE __u64 python_follow(const void *memory, struct python_walk *walk, __u64 address,
                                  __u32 offset)
{
    return address && python_read(memory, address + offset, walk->scratch, sizeof(__u64))
               ? walk->scratch[0]
               : 0;
}

/* On aarch64 the thread pointer lies behind the C library's structure. On x86-64 it is that. */
PYTHON_INLINE bool python_is_id_of(__u64 id, __u64 thread_pointer)
{
    return id && thread_pointer - id < 4096;
}

PYTHON_INLINE void python_enter_call(const void *memory, const struct python_layout *layout,
                                     struct python_walk *walk, __u64 call)
{
    walk->call = call;
    walk->outer_call = python_follow(memory, walk, call, layout->call_previous);
    walk->outer_frame = python_follow(memory, walk, walk->outer_call, layout->call_frame);
}

PYTHON_INLINE void python_begin(const void *memory, const struct python_layout *layout,
                                struct python_walk *walk, __u64 thread_state)
{
    walk->hashed_file = walk->file_hash = 0;
    walk->frame = python_follow(memory, walk, thread_state, layout->threads.frame);
    if (layout->minor == 11)
        python_enter_call(memory, layout, walk, walk->frame);
    if (layout->minor == 11 || layout->minor == 12)
        walk->frame = python_follow(memory, walk, walk->frame, layout->call_frame);
}

/* In instructions. A frame that has not begun is at -1. */
PYTHON_INLINE __u32 python_position(const struct python_layout *layout,
                                    const struct python_walk *walk)
{
    const __s64 offset = layout->minor < 11
                             ? (__s64)(__s32)PYTHON_MEMBER(python_u32, walk, layout->frame_position)
                             : (__s64)(PYTHON_MEMBER(python_u64, walk, layout->frame_position) -
                                       walk->code_address - layout->code_instructions);
    const __u64 position = offset < 0 ? 0 : (__u64)offset >> (layout->minor != 10);
    return position < PYTHON_NO_POSITION ? (__u32)position : PYTHON_NO_POSITION;
}

/* Reads the next frame. From 3.12 on, each call of the loop begins with one that runs nothing. */
PYTHON_INLINE bool python_step(const void *memory, const struct python_layout *layout,
                               struct python_walk *walk)
{
    const __u64 frame = walk->frame;
    if (!frame ||
        !python_read(memory, frame, walk->object, layout->frame_bytes & PYTHON_OBJECT_LIMIT))
        return false;
    walk->frame = PYTHON_MEMBER(python_u64, walk, layout->frame_previous);
    walk->code_address =
        PYTHON_MEMBER(python_u64, walk, layout->frame_code) & ~PYTHON_REFERENCE_TAGS;
    walk->position = python_position(layout, walk);
    walk->boundary = 0;
    if (layout->minor > 11 && PYTHON_MEMBER(__u8, walk, layout->frame_owner) >= PYTHON_OWNED_BY_C) {
        walk->code_address = 0;
        walk->boundary = python_boundary_word(frame);
    } else if (layout->minor == 11 && walk->frame == walk->outer_frame) {
        walk->boundary = python_boundary_word(walk->call);
        python_enter_call(memory, layout, walk, walk->outer_call);
    }
    return true;
}

PYTHON_INLINE __u64 python_mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* A string's length and its hash, which follows that. */
PYTHON_INLINE __u64 python_mix_string(const void *memory, struct python_walk *walk, __u64 hash,
                                      __u64 string)
{
    hash = python_mix(hash, string);
    if (!python_read(memory, string + PYTHON_OBJECT_LENGTH, walk->scratch, sizeof(walk->scratch)))
        return hash;
    return python_mix(python_mix(hash, walk->scratch[0]), walk->scratch[1]);
}

/*
 * Fills walk->code from walk->code_address; false unless a code object is there. When one is freed
 * the next often gets its address, and its strings theirs. So the key also covers what they say.
 */
PYTHON_INLINE bool python_read_code(const void *memory, const struct python_runtime *runtime,
                                    struct python_walk *walk)
{
    const struct python_layout *layout = &runtime->layout;
    struct python_code *code = &walk->code;
    if (!python_read(memory, walk->code_address, walk->object,
                     layout->code_bytes & PYTHON_OBJECT_LIMIT) ||
        PYTHON_MEMBER(python_u64, walk, PYTHON_OBJECT_TYPE) != runtime->code_type)
        return false;
    code->address = walk->code_address;
    code->name = PYTHON_MEMBER(python_u64, walk, layout->code_qualified_name);
    code->file = PYTHON_MEMBER(python_u64, walk, layout->code_file);
    code->lines = PYTHON_MEMBER(python_u64, walk, layout->code_lines);
    code->first_line = PYTHON_MEMBER(python_u32, walk, layout->code_first_line);
    code->minor = layout->minor;
    __u64 hash = python_mix(python_mix(code->address, code->name), code->lines);
    hash = python_mix_string(memory, walk, python_mix(hash, code->first_line),
                             PYTHON_MEMBER(python_u64, walk, layout->code_name));
    if (walk->hashed_file != code->file)
        walk->file_hash = python_mix_string(memory, walk, 0, code->file);
    walk->hashed_file = code->file;
    code->key = python_mix(hash, walk->file_hash) >> (64 - PYTHON_KEY_BITS);
    return true;
}

/* Its size in bytes, and in *width those of a character. 0 if it cannot be read, or is too long. */
PYTHON_INLINE __u16 python_copy_string(const void *memory, const struct python_layout *layout,
                                       struct python_walk *walk, __u64 string, __u8 *bytes,
                                       __u8 *width)
{
    /* The flags follow the length and the hash. */
    enum {
        FLAGS = 16,
        WIDTH_SHIFT = 2,
        IS_COMPACT = 0x20,
        IS_ASCII = 0x40
    };
    if (!python_read(memory, string + PYTHON_OBJECT_LENGTH, walk->object, FLAGS + 1))
        return 0;
    const __u8 flags = walk->object[FLAGS];
    *width = flags >> WIDTH_SHIFT & 7;
    __u64 size = PYTHON_MEMBER(python_u64, walk, 0) * *width;
    __asm__("" : "+r"(size)); /* so that the verifier sees this very value being tested */
    const __u64 start = string + (flags & IS_ASCII ? layout->ascii_bytes : layout->unicode_bytes);
    if (!(flags & IS_COMPACT) || size >= PYTHON_STRING_LIMIT)
        return 0;
    return python_read(memory, start, bytes, size & (PYTHON_STRING_LIMIT - 1)) ? (__u16)size : 0;
}

/* Copies what walk->code points to. Returns how many bytes of the copy are in use. */
PYTHON_INLINE __u32 python_copy_code(const void *memory, const struct python_layout *layout,
                                     struct python_walk *walk, struct python_code_copy *copy)
{
    copy->code = walk->code;
    copy->name_bytes =
        python_copy_string(memory, layout, walk, walk->code.name, copy->name, &copy->name_width);
    copy->file_bytes =
        python_copy_string(memory, layout, walk, walk->code.file, copy->file, &copy->file_width);
    /* Before 3.10, a function of one line has an empty table. */
    const bool has_table =
        python_read(memory, walk->code.lines + PYTHON_OBJECT_LENGTH, walk->scratch, sizeof(__u64));
    const __u64 length = has_table ? walk->scratch[0] : 0;
    __u64 size = length < PYTHON_LINES_LIMIT ? length : PYTHON_LINES_LIMIT - 1;
    __asm__("" : "+r"(size));
    size &= PYTHON_LINES_LIMIT - 1;
    if (!python_read(memory, walk->code.lines + PYTHON_BYTES_DATA, copy->lines, (__u32)size))
        size = 0;
    copy->lines_bytes = (__u16)size;
    copy->has_all_lines = has_table && size == length;
    return (__u32)(__builtin_offsetof(struct python_code_copy, lines) + size);
}
