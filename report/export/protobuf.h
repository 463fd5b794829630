/* Writes protocol buffer fields. A nested message is built in a buffer of its own. */
#pragma once

#include "common/base/buffer.h"

/* Zero is every number's default, and is left out. */
static inline void protobuf_number(struct buffer *message, uint32_t field, uint64_t number)
{
    if (number) {
        buffer_append_varint(message, field << 3);
        buffer_append_varint(message, number);
    }
}

static inline void protobuf_bytes(struct buffer *message, uint32_t field, struct bytes bytes)
{
    buffer_append_varint(message, field << 3 | 2);
    buffer_append_varint(message, bytes.size);
    buffer_append(message, bytes.data, bytes.size);
}

/* Appends a nested message or a packed list, and empties it for the next. */
static inline void protobuf_move(struct buffer *message, uint32_t field, struct buffer *nested)
{
    protobuf_bytes(message, field, buffer_bytes(nested));
    nested->size = 0;
}
