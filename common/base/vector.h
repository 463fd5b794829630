/*
 * A growing array of any type. A zeroed vector is empty. Growing moves the items, so keep indexes,
 * not pointers. The macros evaluate the vector more than once.
 */
#pragma once

#include "common/base/memory.h"

#include <string.h>

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Returns items, moved to where there is room for `wanted` of them. */
NEVER_NULL void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vector_reserve(vector, wanted)                                                          \
    ((vector)->items && (wanted) <= (vector)->capacity                                          \
         ? (void)0                                                                              \
         : (void)((vector)->items = vector_grow((vector)->items, &(vector)->capacity, (wanted), \
                                                sizeof(*(vector)->items))))

/* The item may be a compound literal, and may be read from the same vector. */
#define vector_push(vector, ...)                              \
    do {                                                      \
        __typeof__(*(vector)->items) pushed_ = (__VA_ARGS__); \
        vector_reserve(vector, (vector)->count + 1);          \
        (vector)->items[(vector)->count++] = pushed_;         \
    } while (0)

/* Sets the count; new items are zeroed. */
#define vector_resize(vector, new_count)                                     \
    do {                                                                     \
        const size_t resized_ = (new_count);                                 \
        vector_reserve(vector, resized_);                                    \
        if (resized_ > (vector)->count)                                      \
            memset((void *)((vector)->items + (vector)->count), 0,           \
                   (resized_ - (vector)->count) * sizeof(*(vector)->items)); \
        (vector)->count = resized_;                                          \
    } while (0)

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

/* Appends a zeroed item and returns its address. */
#define vector_add(vector)                          \
    ({                                              \
        vector_resize(vector, (vector)->count + 1); \
        vector_last(vector);                        \
    })

#define vector_sort(vector, compare)                                                            \
    ((vector)->count > 1                                                                        \
         ? qsort((void *)(vector)->items, (vector)->count, sizeof(*(vector)->items), (compare)) \
         : (void)0)

#define vector_deinit(vector)                               \
    (free((void *)(vector)->items), (vector)->items = NULL, \
     (vector)->count = (vector)->capacity = 0)

/* `item` is a pointer to each item in turn. */
#define VECTOR_EACH(item, vector)                              \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)

/* For a local vector: `items` comes first, so freeing the variable frees them. */
#define AUTO_VECTOR AUTO_FREE

typedef VECTOR(uint32_t) u32_vector;
typedef VECTOR(uint64_t) u64_vector;
typedef VECTOR(const char *) string_vector; /* does not own the strings */
