/* Tells a thread's call paths apart without unwinding them. */
#pragma once

#include "record/bpf/kernel_types.bpf.h"

#define PATH_WORDS 48

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/*
 * Of these words on the stack, only those that point into the program's code count. It has no
 * branches, which the verifier would follow in every combination.
 */
static __always_inline __u64 hash_code_words(__u64 hash, const __u64 *words, const int count,
                                             __u64 code_start, __u64 code_end)
{
    enum {
        SIGNATURE_BITS = 16 /* of pointer authentication */
    };
#pragma unroll
    for (int i = 0; i < count; i++) {
        const __u64 word = words[i] << SIGNATURE_BITS >> SIGNATURE_BITS;
        __s64 inside = (__s64)((word - code_end) & (code_start - word)) >> 63;
        barrier_var(inside);
        hash = hash * 31 + (word & inside);
    }
    return hash;
}

/* Those near the top of the stack. Being global, it is verified only once. */
__noinline __u32 hash_return_addresses(__u64 stack_pointer, __u64 code_start, __u64 code_end);
__noinline __u32 hash_return_addresses(__u64 stack_pointer, __u64 code_start, __u64 code_end)
{
    enum {
        BATCH = PATH_WORDS / 2 /* the stack of a program here is small */
    };
    __u64 words[BATCH], hash = 0;
    for (int first = 0; first < PATH_WORDS; first += BATCH) {
        bpf_probe_read_user(words, sizeof(words), (const __u64 *)stack_pointer + first);
        hash = hash_code_words(hash, words, BATCH, code_start, code_end);
    }
    return (__u32)mix(0, hash);
}
