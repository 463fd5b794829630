/*
 * The memory that krecord shares with libkrecord-locks.so in every process of the target: a header,
 * then a slot for each thread. It outlives a crash or an exec, and nobody ever waits for it.
 *
 * A thread sums into one of its slot's two pages with plain stores. krecord turns the slot to the
 * other page, and a tick later, once it has seen the thread not busy, reads and clears the
 * first. To krecord all of it is untrusted.
 */
#pragma once

#include "common/locks/functions.h"

/* "ID:COOKIE": the System V segment, and the number that proves it is the one meant. */
#define SHARED_VARIABLE "KRECORD_LOCKS"
/* Mixed into the cookie, so that a library with another layout keeps out. */
#define SHARED_LAYOUT (UINT64_C(1) << 56 | sizeof(struct shared_slot))

#ifdef __x86_64__
#define LARGEST_PAGE_BYTES 4096
#else
#define LARGEST_PAGE_BYTES 65536
#endif
#define WHOLE_PAGES(type) \
    ((sizeof(type) + LARGEST_PAGE_BYTES - 1) / LARGEST_PAGE_BYTES * LARGEST_PAGE_BYTES)
#define HEADER_BYTES WHOLE_PAGES(struct shared_header)
#define SLOT_BYTES WHOLE_PAGES(struct shared_slot)

#define SLOT_LIMIT 2048
#define LONG_WAIT_NS NS_PER_MS

#define USE_BITS 10
#define USE_LIMIT (1 << USE_BITS)
#define SUM_BITS 9
#define SUM_LIMIT (1 << SUM_BITS)
#define LONG_WAIT_LIMIT 256
#define STACK_WORD_LIMIT 4096
#define STACK_DEPTH_LIMIT 64
#define KNOWN_STACK_LIMIT 64
#define HOLD_LIMIT 16

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE_RELEASE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)

/* A lock's address and kind in one word. With address 0 it is the rare locks of that kind. */
#define KIND_BITS 3
#define KEY_KIND(key) ((enum lock_kind)((key) & ((1 << KIND_BITS) - 1)))
#define KEY_ADDRESS(key) ((key) >> KIND_BITS)
#define LOCK_KEY(lock, kind) ((uint64_t)(uintptr_t)(lock) << KIND_BITS | (kind))

/* An OpenMP critical section is reported as a mutex, but has not the layout of one. */
#define KIND_CRITICAL LOCK_KIND_COUNT
#define CALL_OMP_CRITICAL STANDARD_FUNCTION_COUNT
#define COUNTED_FUNCTION_COUNT (CALL_OMP_CRITICAL + 1)

struct shared_use {
    uint64_t key;
    uint64_t acquisitions;
    uint64_t hold_ns;
    uint64_t first_site;  /* a return address */
    uint32_t until_timed; /* acquisitions to go before a hold is timed */
    uint32_t weight;      /* how many holds that one stands for */
};

/* In place of a function: the time is blame, and the stack a holder's. */
#define SUM_OF_BLAME COUNTED_FUNCTION_COUNT

/* Waits of one lock, function, stack and histogram bucket. */
struct shared_sum {
    uint64_t key;
    uint16_t stack;
    uint8_t function;
    uint8_t bucket;
    uint32_t count;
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
    uint32_t waker_tid; /* or 0 */
    uint16_t stack;
    uint8_t function;
};

/* The word before a stack's return addresses holds their number, and perhaps this. */
#define STACK_IS_WHOLE 0x100

struct shared_page {
    uint64_t serial; /* 0 until it has stacks */
    uint32_t timed_holds;
    uint32_t use_count, sum_count, long_wait_count, stack_word_count;
    struct shared_use other_uses[1 << KIND_BITS];
    struct shared_sum other_sums[COUNTED_FUNCTION_COUNT]; /* when `sums` is full */
    uint16_t filled_uses[USE_LIMIT];                      /* indexes, so that nobody need scan */
    uint16_t filled_sums[SUM_LIMIT];
    struct shared_use uses[USE_LIMIT];
    struct shared_sum sums[SUM_LIMIT];
    struct shared_long_wait long_waits[LONG_WAIT_LIMIT];
    uint64_t stack_words[STACK_WORD_LIMIT]; /* a stack is the index of its first address; or 0 */
};

/* A stack that the thread has unwound. krecord reads only that of an open wait. */
struct known_stack {
    uint64_t shape; /* the number of addresses, and STACK_IS_WHOLE */
    uint64_t page_serial;
    uint16_t in_page;
    uint32_t places[STACK_DEPTH_LIMIT]; /* where each address lay, in words above the probe */
    uint64_t returns[STACK_DEPTH_LIMIT];
};

struct open_wait {
    uint64_t start_ns; /* 0 if there is none */
    uint64_t key;
    uint32_t function;
    uint32_t known_stack;
};

struct timed_hold {
    uint64_t key;
    uint64_t start_ns;
    uint32_t weight;
};

struct shared_slot {
    uint32_t turn; /* the page in use; only krecord writes it */
    uint8_t busy;
    uint8_t busy_quickly; /* the uncontended path's own flag, which it need not test first */
    struct open_wait open;
    uint64_t calls[COUNTED_FUNCTION_COUNT]; /* running totals, wanted or not */
    uint32_t hold_count;
    struct timed_hold holds[HOLD_LIMIT];
    struct shared_page pages[2];
    uint64_t stack_keys[KNOWN_STACK_LIMIT];
    struct known_stack stacks[KNOWN_STACK_LIMIT];
};

/* A thread claims an entry by its tid, and sets claimed_ns last. Only krecord frees one. */
struct slot_owner {
    uint32_t tid;
    uint32_t pid;
    uint64_t claimed_ns;
};

struct shared_header {
    uint64_t cookie;
    uint64_t wanted;   /* a bit for each function */
    uint64_t counting; /* the same, or 0 while the recording is paused */
    uint64_t resumed_ns;
    uint64_t pid_namespace; /* krecord's inode of it, or 0 */
    uint32_t slot_count;
    uint32_t time_every_hold;

    /* Written by the target. */
    _Alignas(128) uint32_t processes;
    uint32_t foreign_processes; /* in another pid namespace, whose ids would mislead */
    uint32_t threads_without_slot;
    struct slot_owner owners[SLOT_LIMIT];
};

static inline struct shared_slot *shared_slot_at(struct shared_header *header, size_t index)
{
    return (struct shared_slot *)((char *)header + HEADER_BYTES + index * SLOT_BYTES);
}
