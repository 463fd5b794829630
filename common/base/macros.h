/* Small macros that every part of the project uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define UNUSED __attribute__((unused))

/* These evaluate their arguments twice, as <sys/param.h>'s do. */
#ifndef MIN
#define MIN(a, b) (((a) < (b)) ? (a) : (b))
#define MAX(a, b) (((a) > (b)) ? (a) : (b))
#endif
/* Negative, zero or positive, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Calls function(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
/* Defines destroy##p, so that `CLEANUP(thing_destroyp) struct thing *thing = NULL;` works. */
#define DEFINE_CLEANUP(type, destroy)                    \
    UNUSED static inline void destroy##p(type **pointer) \
    {                                                    \
        if (*pointer)                                    \
            destroy(*pointer);                           \
    }
/* Hands a pointer over from a variable with a cleanup, which is left NULL. */
#define TAKE(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

/* Stands for a quantity that was not measured, which is never the same as zero. */
#define NOT_MEASURED UINT64_MAX

/* A sum with a part that was not measured was not measured either. */
static inline uint64_t sum_measured(uint64_t a, uint64_t b)
{
    return a == NOT_MEASURED || b == NOT_MEASURED ? NOT_MEASURED : a + b;
}

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
