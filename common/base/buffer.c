#include "common/base/buffer.h"

#include "common/base/vector.h"

#include <stdio.h>

#define LONGEST_VARINT_BYTES 10

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t extra_bytes)
{
    if (extra_bytes > SIZE_MAX - buffer->size)
        out_of_memory(extra_bytes);
    buffer->data = vector_grow(buffer->data, &buffer->capacity, buffer->size + extra_bytes, 1);
}

void buffer_append_string(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_decimal(struct buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t first = sizeof(digits);
    do
        digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    buffer_append(buffer, digits + first, sizeof(digits) - first);
}

void buffer_append_hex(struct buffer *buffer, struct bytes bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        buffer_append_byte(buffer, (uint8_t)digits[bytes.data[i] >> 4]);
        buffer_append_byte(buffer, (uint8_t)digits[bytes.data[i] & 15]);
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 128;;) {
        va_list arguments;
        va_start(arguments, format);
        const int size = vsnprintf((char *)buffer_reserve(buffer, room), room, format, arguments);
        va_end(arguments);
        if (size < 0)
            out_of_memory(room);
        if ((size_t)size < room) {
            buffer->size += (size_t)size;
            return;
        }
        room = (size_t)size + 1;
    }
}

void buffer_append_varint(struct buffer *buffer, uint64_t number)
{
    uint8_t *next = buffer_reserve(buffer, LONGEST_VARINT_BYTES);
    for (; number >= 0x80; number >>= 7)
        *next++ = (uint8_t)(number | 0x80);
    *next++ = (uint8_t)number;
    buffer->size = (size_t)(next - buffer->data);
}

void buffer_append_signed(struct buffer *buffer, int64_t number)
{
    buffer_append_varint(buffer, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return (char *)buffer->data;
}

char *buffer_take_string(struct buffer *buffer)
{
    char *text = buffer_string(buffer);
    *buffer = (struct buffer){0};
    return text;
}
