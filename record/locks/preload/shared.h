/* What libkrecord-locks.so keeps in its channel to krecord. */
#pragma once

#include "common/locks/functions.h"
#include "record/runtime/preload/channel.h"

#define LOCKS_LAYOUT CHANNEL_LAYOUT("KRECORD_LOCKS", struct shared_header, struct shared_slot)

#define LONG_WAIT_NS NS_PER_MS

#define USE_BITS 10
#define USE_LIMIT (1 << USE_BITS)
#define SUM_BITS 9
#define SUM_LIMIT (1 << SUM_BITS)
#define LONG_WAIT_LIMIT 256
#define HOLD_LIMIT 16

/* A lock's address and kind in one word. With address 0 it is the rare locks of that kind. */
#define KIND_BITS 3
#define KEY_KIND(key) ((enum lock_kind)((key) & ((1 << KIND_BITS) - 1)))
#define KEY_ADDRESS(key) ((key) >> KIND_BITS)
#define LOCK_KEY(lock, kind) ((uint64_t)(uintptr_t)(lock) << KIND_BITS | (kind))

/* An OpenMP critical section is reported as a mutex, but has not the layout of one. */
#define KIND_CRITICAL ((1 << KIND_BITS) - 1)
_Static_assert(LOCK_BARRIER < KIND_CRITICAL, "a key holds each kind that the C library has");
#define CALL_OMP_CRITICAL STANDARD_FUNCTION_COUNT
#define COUNTED_FUNCTION_COUNT (CALL_OMP_CRITICAL + 1)

struct shared_use {
    uint64_t key;
    uint64_t acquisitions;
    uint64_t hold_ns;
    uint64_t first_site;  /* a return address */
    uint32_t until_timed; /* acquisitions to go before a hold is timed */
    uint16_t weight;      /* how many holds that one stands for */
    uint16_t life;
};

/* In place of a function: the time is blame, and the stack a holder's. Without a key, the stack is
 * a signaller's. */
#define SUM_OF_BLAME COUNTED_FUNCTION_COUNT

/* A thread's stack is known to others by this, which is never 0. */
static inline uint32_t stack_mark(const uint64_t *returns, size_t depth)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < depth; i++)
        hash = (hash + returns[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(hash >> 32) | 1;
}

struct shared_waker {
    uint32_t tid;  /* or 0 */
    uint32_t mark; /* of its stack; or 0 */
};

/* Waits of one lock, function, stack, ending and histogram bucket. */
struct shared_sum {
    uint64_t key;
    uint16_t stack;
    uint8_t function;
    uint8_t bucket;
    uint32_t count;
    struct shared_waker waker;
    uint16_t life;
    uint8_t expired;
    uint64_t total_ns;
    union {
        uint64_t longest_ns;
        uint64_t leaf; /* of blame: one more return address below the stack, or 0 */
    };
};

struct shared_long_wait {
    uint64_t key;
    uint64_t start_ns;
    uint64_t wait_ns;
    struct shared_waker waker;
    uint16_t stack;
    uint16_t life; /* see lives.h */
    uint8_t function;
    uint8_t expired;
};

struct shared_page {
    uint32_t timed_holds;
    uint32_t use_count, sum_count, long_wait_count;
    struct shared_use other_uses[1 << KIND_BITS];
    struct shared_sum other_sums[COUNTED_FUNCTION_COUNT]; /* when `sums` is full */
    uint16_t filled_uses[USE_LIMIT];                      /* indexes, so that nobody need scan */
    uint16_t filled_sums[SUM_LIMIT];
    struct shared_use uses[USE_LIMIT];
    struct shared_sum sums[SUM_LIMIT];
    struct shared_long_wait long_waits[LONG_WAIT_LIMIT];
    struct page_stacks stacks;
};

struct open_wait {
    uint64_t start_ns; /* 0 if there is none */
    uint64_t key;
    uint16_t function;
    uint16_t life;
    uint32_t known_stack;
};

struct timed_hold {
    uint64_t key;
    uint64_t start_ns;
    uint32_t weight;
};

struct shared_slot {
    struct channel_slot channel;
    struct open_wait open;
    uint64_t calls[COUNTED_FUNCTION_COUNT]; /* running totals, wanted or not */
    uint32_t hold_count;
    struct timed_hold holds[HOLD_LIMIT];
    struct shared_page pages[2];
};

struct shared_header {
    struct channel_header channel;
    uint64_t wanted;   /* a bit for each function */
    uint64_t counting; /* the same, or 0 while the recording is paused */
    uint32_t time_every_hold;
};
