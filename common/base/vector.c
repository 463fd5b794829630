#include "common/base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    const size_t doubled = MAX(*capacity * 2, 8);
    *capacity = MAX(wanted, doubled);
    return reallocate(items, *capacity, item_size);
}
