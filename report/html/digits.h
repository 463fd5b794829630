/*
 * Long runs of numbers as text that needs no escaping, which script/data.js reads. A number is its
 * groups of five bits, lowest first, each a digit of base64; 32 is added to all but the last.
 */
#pragma once

#include "common/base/buffer.h"

static inline void digits_append(struct buffer *text, uint64_t number)
{
    static const uint8_t digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; number >= 32; number /= 32)
        buffer_append_byte(text, digits[32 + number % 32]);
    buffer_append_byte(text, digits[number]);
}
