/*
 * How an injected library is linked. It is copied to servers whose glibc is older than the one it
 * was built with, so it asks for nothing newer than 2.17. And it is inherited by programs with
 * another C library, whose loader would refuse to start them over one missing name, so what only
 * glibc has is weak. Versions are chosen in each object file: every one includes this.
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

/* Calls of the function go to its first version. */
#define BIND_TO_FIRST_VERSION(name) __asm__(".symver " #name "," #name "@" FIRST_GLIBC_VERSION)

/* glibc 2.34 moved these into libc, and gave them a new version with the same meaning. */
BIND_TO_FIRST_VERSION(dladdr);
BIND_TO_FIRST_VERSION(dlerror);
BIND_TO_FIRST_VERSION(dlopen);
BIND_TO_FIRST_VERSION(dlsym);
BIND_TO_FIRST_VERSION(dlvsym);
BIND_TO_FIRST_VERSION(pthread_testcancel);

#pragma weak dlvsym
