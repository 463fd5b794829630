/*
 * How an injected library is linked. It is copied to servers whose glibc is older than the one it
 * was built with, so it asks for nothing newer than 2.17: scripts/make/old-glibc.mk lists the
 * functions that have moved since. And it is inherited by programs with another C library, whose
 * loader would refuse to start them over one missing name, so what only glibc has is weak.
 */
#pragma once

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))
#define INTERNAL __attribute__((visibility("hidden")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
/* The other models may allocate, and an allocator may lock. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#ifdef __x86_64__
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#else
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#endif

#pragma weak dlvsym
