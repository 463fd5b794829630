/* The state of the heap's library in a thread and in a process, and the locks that guard it. */
#pragma once

#include "record/heap/preload/shared.h"
#include "record/runtime/preload/runtime.h"

/* A point in a function that has yet to return. The further out, the fewer frames to pass. */
struct frame_start {
    uintptr_t address;
    const uint64_t *sp, *fp;
};

struct heap_thread {
    /* A smaller request needs no attention, and is taken off this. 0 while every block counts. */
    uint64_t bytes_left;
    bool inside; /* the library's own bookkeeping, which a signal handler must keep out of */
    uint64_t random;
    /* Its last counted block, inverted so that the scan does not take this for a pointer. */
    uintptr_t last_block;
    uint64_t bytes_left_after_last;

    struct frame_start start; /* for ledger_find_site(); here, as the stack may be short */
    uint32_t shown_tid;
    uint32_t last_site; /* the number of the last one that it defined */
    uint32_t last_depth;
    bool knows_recent; /* its slot's recent steps are not another process's */
    struct runtime_thread runtime;
};

extern INTERNAL THREAD_LOCAL struct heap_thread heap_self;

/* Copied from the channel, and inherited by a child. */
struct heap_settings {
    bool known;
    bool counts_blocks;
    bool is_exact;
    bool is_bypassed; /* a library frees past the wrappers: see deep_binding.c */
    uint64_t interval_bytes;
    uint32_t first_pid; /* of the process that loaded the library */
};

extern INTERNAL struct heap_settings heap_settings;

struct mapped_range {
    uintptr_t start, end;
    uint32_t site;
};

/* Zeroed in a child, which thus begins with an empty heap: what it inherits is its parent's. */
struct heap_process {
    _Alignas(LARGEST_PAGE_BYTES) struct ledger_head *head; /* NULL until it has a ledger */
    bool refused;                                          /* and will get none */
    bool has_unseen_blocks; /* some were allocated while the recording was paused */
    bool scanning;
    bool stuck;
    uint32_t thread_count;
    struct heap_table blocks, sites;

    uint32_t mappings_lock;
    struct mapped_range *mappings; /* by address */
    size_t mapping_count, mapping_capacity;

    uint32_t ledger_lock;
    uint32_t chunk_count, word_count, site_count;
    struct ledger_chunk *chunks[LEDGER_CHUNK_LIMIT];
};

extern INTERNAL struct heap_process heap_process;
/* glibc's __libc_single_threaded; or a byte that is always 0. */
extern INTERNAL const char *heap_single_threaded;

INLINE struct heap_header *heap_header(void)
{
    return (struct heap_header *)runtime_channel;
}

/* False, for now, in a call that finding the settings has led to. */
bool heap_settle(void);
/* Tells krecord of an enum ledger_flag. */
void heap_flag(uint32_t flag);

/* False, and krecord is told, in a signal handler that has interrupted the bookkeeping. */
INLINE bool heap_enter(void)
{
    if (UNLIKELY(LOAD(heap_self.inside))) {
        heap_flag(LEDGER_MISSED);
        return false;
    }
    STORE(heap_self.inside, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return true;
}

INLINE void heap_leave(void)
{
    STORE_RELEASE(heap_self.inside, false);
}

bool heap_await_lock(uint32_t *lock);

/*
 * After heap_enter(). No lock is held across a call of the program's code. But a collector may
 * suspend the holder, or a signal handler jump out of it, so this gives up after a while: counting
 * then ends, and the program goes on.
 */
INLINE bool heap_lock(uint32_t *lock)
{
    return *heap_single_threaded || !__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE) ||
           heap_await_lock(lock);
}

INLINE void heap_unlock(uint32_t *lock)
{
    STORE_RELEASE(*lock, 0);
}

/* After heap_enter(). Returns the sum. */
INLINE uint64_t heap_add(uint64_t *total, uint64_t amount)
{
    if (!*heap_single_threaded)
        return __atomic_add_fetch(total, amount, __ATOMIC_RELAXED);
    const uint64_t sum = LOAD(*total) + amount;
    STORE(*total, sum);
    return sum;
}

/* Zeroed memory of the library's own, which no child inherits; or NULL. */
void *heap_map(size_t size);
void heap_unmap(void *memory, size_t size);
