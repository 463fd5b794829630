/* Bytes or text being built. A zeroed buffer is empty. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/memory.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

void buffer_deinit(struct buffer *buffer);
#define AUTO_BUFFER CLEANUP(buffer_deinit)

/* For buffer_reserve(). */
void buffer_grow(struct buffer *buffer, size_t extra_bytes);

/* Makes room for extra_bytes more, and returns where they go. The caller adds to `size`. */
static inline NEVER_NULL uint8_t *buffer_reserve(struct buffer *buffer, size_t extra_bytes)
{
    if (!buffer->data || extra_bytes > buffer->capacity - buffer->size)
        buffer_grow(buffer, extra_bytes);
    return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

static inline void buffer_append_byte(struct buffer *buffer, uint8_t byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline void buffer_append_repeated(struct buffer *buffer, const char *text, size_t times)
{
    const size_t size = strlen(text);
    if (size == 1 && times) {
        memset(buffer_reserve(buffer, times), *text, times);
        buffer->size += times;
        return;
    }
    while (times--)
        buffer_append(buffer, text, size);
}

void buffer_append_string(struct buffer *buffer, const char *text);
void buffer_append_decimal(struct buffer *buffer, uint64_t number);
void buffer_append_hex(struct buffer *buffer, struct bytes bytes);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* LEB128; the signed one is zigzag-coded first. */
void buffer_append_varint(struct buffer *buffer, uint64_t number);
void buffer_append_signed(struct buffer *buffer, int64_t number);

/* The contents with a NUL after them, good until the buffer changes. */
NEVER_NULL char *buffer_string(struct buffer *buffer);
/* The same for the caller to free; the buffer is left empty. */
NEVER_NULL char *buffer_take_string(struct buffer *buffer);

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}
