/* A view of bytes that something else owns. */
#pragma once

#include "common/base/macros.h"

#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
