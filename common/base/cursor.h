/*
 * The bounds-checked reader behind all binary parsing. A read past the end gives zeros and sets
 * `failed`, which stays set, so a parser may read a whole structure and check once. Fixed-size
 * numbers are little-endian, as both supported architectures are.
 */
#pragma once

#include "common/base/bytes.h"

struct cursor {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){.next = bytes.data, .left = bytes.size};
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->left = 0;
    cursor->failed = true;
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left)
        cursor_fail(cursor);
    if (cursor->failed || size == 0)
        return (struct bytes){0};
    const struct bytes bytes = {cursor->next, size};
    cursor->next += size;
    cursor->left -= size;
    return bytes;
}

/* A number of 1 to 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;
    const struct bytes bytes = cursor_bytes(cursor, size);
    if (bytes.size)
        memcpy(&number, bytes.data, size);
    return number;
}

#define cursor_u8(cursor) ((uint8_t)cursor_fixed((cursor), 1))
#define cursor_u16(cursor) ((uint16_t)cursor_fixed((cursor), 2))
#define cursor_u32(cursor) ((uint32_t)cursor_fixed((cursor), 4))
#define cursor_u64(cursor) cursor_fixed((cursor), 8)

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    /* Most have up to four bytes, in no order that a branch predictor could learn. */
    uint32_t word = UINT32_MAX;
    if (cursor->left >= sizeof(word))
        memcpy(&word, cursor->next, sizeof(word));
    const uint32_t last_bytes = ~word & 0x80808080;
    if (last_bytes) {
        const size_t size = (size_t)__builtin_ctz(last_bytes) / 8 + 1;
        cursor->next += size;
        cursor->left -= size;
        word &= last_bytes ^ (last_bytes - 1);
        return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) |
               (word >> 3 & 0xfe00000);
    }

    uint64_t number = 0;
    for (uint32_t shift = 0; shift < 64 && cursor->left; shift += 7) {
        const uint8_t byte = *cursor->next++;
        cursor->left--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint32_t cursor_varint32(struct cursor *cursor)
{
    const uint64_t number = cursor_varint(cursor);
    if (number <= UINT32_MAX)
        return (uint32_t)number;
    cursor_fail(cursor);
    return 0;
}

static inline int64_t zigzag_decode(uint64_t number)
{
    return (int64_t)(number >> 1 ^ (0 - (number & 1)));
}

/* Zigzag, then LEB128. */
static inline int64_t cursor_signed(struct cursor *cursor)
{
    return zigzag_decode(cursor_varint(cursor));
}

/* A varint length, then that many bytes. */
static inline struct bytes cursor_counted(struct cursor *cursor)
{
    return cursor_bytes(cursor, cursor_varint(cursor));
}
