/* Sizes of blocks, in powers of two. Class 0 stands for an unknown size. */
#pragma once

#include <stdint.h>

#define SIZE_CLASS_LIMIT 65

/* Class 1 holds sizes of 0 and 1, class 2 of 2, class 3 of 3 and 4, and so on. */
static inline uint32_t size_class_of(uint64_t size)
{
    return size < 2 ? 1 : (uint32_t)(65 - __builtin_clzll(size - 1));
}

static inline uint64_t size_class_largest(uint32_t size_class)
{
    return UINT64_C(1) << (size_class - 1);
}

static inline uint64_t size_class_smallest(uint32_t size_class)
{
    return size_class == 1 ? 0 : size_class_largest(size_class - 1) + 1;
}
