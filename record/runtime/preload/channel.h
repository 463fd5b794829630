/*
 * The memory that krecord shares with one injected library, in every process of the target: a
 * header, then a slot for each thread. It outlives a crash or an exec, and nobody waits for
 * another in it. A client's header and slot begin with the structures here, and go on with its own
 * members.
 *
 * A thread sums into one of its slot's two pages with plain stores. krecord turns the slot to the
 * other page, and a tick later, once it has seen the thread not busy, reads and clears the first.
 * To krecord all of it is untrusted.
 */
#pragma once

#include "common/base/macros.h"
#include "record/python/cpython/walk.h"

#ifdef __x86_64__
#define LARGEST_PAGE_BYTES 4096
#else
#define LARGEST_PAGE_BYTES 65536
#endif
#define WHOLE_PAGES(bytes) \
    (((bytes) + LARGEST_PAGE_BYTES - 1) / LARGEST_PAGE_BYTES * LARGEST_PAGE_BYTES)

#define SLOT_LIMIT 2048
#define STACK_WORD_LIMIT 4096
#define STACK_DEPTH_LIMIT 64
#define KNOWN_STACK_LIMIT 64

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE_RELEASE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)

/* What both sides of a client must agree on. */
struct channel_layout {
    /*
     * Its value is "COOKIE:ID:PATH", with the numbers in hexadecimal. ID is the inode of the memory
     * file at PATH or, if PATH is empty, a System V segment.
     */
    const char *variable;
    size_t header_bytes;
    size_t slot_bytes;
    /* For each slot, so many more of that size follow the last. The client shares them out. */
    size_t spares_per_slot;
};

#define CHANNEL_LAYOUT(variable, header_type, slot_type)                           \
    {                                                                              \
        variable, WHOLE_PAGES(sizeof(header_type)), WHOLE_PAGES(sizeof(slot_type)) \
    }

/* What the header holds, so that a stale variable and a library of another version keep out. */
static inline uint64_t channel_seal(const struct channel_layout *layout, uint64_t cookie)
{
    const uint64_t version = 3;
    return cookie ^ version << 56 ^ (uint64_t)layout->header_bytes << 24 ^ layout->slot_bytes;
}

/* The word before a stack's return addresses holds their number, and perhaps this. */
#define STACK_IS_WHOLE 0x100

/* The stacks that a page refers to. A stack is the index of its first address; or 0. */
struct page_stacks {
    uint64_t serial; /* 0 until it has stacks */
    uint32_t word_count;
    uint64_t words[STACK_WORD_LIMIT];
};

/* A stack that the thread has unwound. Python's words may follow the addresses. */
struct known_stack {
    uint64_t shape; /* the number of addresses, and STACK_IS_WHOLE */
    uint64_t page_serial;
    uint16_t in_page;
    uint32_t places[STACK_DEPTH_LIMIT]; /* where each address lay, in words above the probe */
    uint64_t returns[STACK_DEPTH_LIMIT];
};

struct channel_slot {
    uint32_t turn; /* the page in use; only krecord writes it */
    uint8_t busy;
    uint8_t busy_quickly; /* see runtime_enter_quickly() */
    uint64_t stack_keys[KNOWN_STACK_LIMIT];
    struct known_stack stacks[KNOWN_STACK_LIMIT];
    struct python_walk python; /* krecord does not read it */
};

/*
 * After the spares, Python's processes append the code objects that their stacks refer to. A thread
 * claims an entry by setting its size, so one that is killed meanwhile hides no later entry.
 */
#define CODE_LOG_BYTES_PER_SLOT (64 * KIB)
#define CODE_LOG_TOLD_SLOTS 65536

struct code_log_entry {
    uint32_t size; /* of all of it, and a multiple of 8. The copy's lines end early */
    uint32_t is_ready;
    struct python_code_copy copy;
};

struct code_log {
    uint32_t told[CODE_LOG_TOLD_SLOTS]; /* by the rest of its key */
    uint32_t used_bytes;                /* at least */
    uint32_t is_full;
    _Alignas(8) uint8_t entries[];
};

/* The furthest that an entry may start. */
static inline size_t code_log_last_offset(size_t slot_count)
{
    return slot_count * CODE_LOG_BYTES_PER_SLOT - sizeof(struct code_log) -
           sizeof(struct code_log_entry);
}

/* A thread claims an entry by its tid, and sets claimed_ns last. Only krecord frees one. */
struct slot_owner {
    uint32_t tid;
    uint32_t pid;
    uint64_t claimed_ns;
};

struct channel_header {
    uint64_t seal;
    uint64_t resumed_ns;    /* by the monotonic clock; 0 if it was never paused */
    uint64_t pid_namespace; /* krecord's inode of it, or 0 */
    uint32_t slot_count;
    uint32_t recording; /* 0 while it is paused, and once it has ended */
    uint32_t wants_python;

    /* Written by the target. */
    _Alignas(128) uint32_t processes;
    uint32_t foreign_processes; /* in another pid namespace, whose ids would mislead */
    uint32_t threads_without_slot;
    uint32_t threads_without_room; /* they had a slot, and could not map it */
    struct slot_owner owners[SLOT_LIMIT];
};
