/*
 * The injected runtime, as a client sees it from inside the target. A client is a library of
 * wrappers. Each is linked with its own copy of the runtime and has its own channel, so several may
 * be in one process, and a program gets only the wrappers that were asked for.
 *
 * All of it may be called from inside malloc(), from a signal handler, and before any constructor
 * has run. It does not allocate, lock, keep a descriptor or change errno. Where it cannot run, a
 * thread has no slot, krecord says so, and the wrapper must just pass the call on. A wrapper goes:
 *
 *     slot = runtime_slot(thread);                          NULL: pass the call on
 *     stack = stack_capture(thread, CALL_SITE, now_ns);     if it wants one
 *     if (runtime_enter(slot)) {
 *         add to the page runtime_page(slot), with stack_in_page()
 *         runtime_leave(slot);
 *     }
 */
#pragma once

#include "record/runtime/preload/channel.h"
#include "record/runtime/preload/system.h"

#define CALL_SITE ((uintptr_t)__builtin_return_address(0))

struct runtime_client {
    struct channel_layout layout;
    /* Whole pages that are zeroed in the child of any kind of fork; or NULL. */
    void *process_state;
    size_t process_state_bytes;
    /* Unwinding a frame uses up this much of a thread's time: see stack_capture(). 0 for no limit.
     */
    uint64_t frame_budget_ns;
    /*
     * Optional. Runs on a thread that has just been given a slot, again after a fork. Wrappers that
     * it leads to find no slot. Unless it returns true, the thread is never runtime_is_ready().
     */
    bool (*prepare_thread)(void);
};

/* The client defines it. */
extern INTERNAL const struct runtime_client runtime_client;

/*
 * The client keeps one for each thread, as RUNTIME_THREAD_INIT. As a member of its own THREAD_LOCAL
 * state, it costs the quickest wrapper no second look-up.
 */
struct runtime_thread {
    uint32_t pid; /* differs from the process's until the thread has joined, and after a fork */
    uint32_t ready_pid; /* the same, but only for a thread that has a slot and is prepared */
    uint32_t tid;
    bool joining;
    struct channel_slot *slot; /* NULL if the thread is not recorded */
    void *side_stack;

    uint32_t stack_count; /* unwound so far */
    uint64_t page_serial;
    uint64_t next_unwind_ns;
};

#define NO_PID UINT32_MAX
#define RUNTIME_THREAD_INIT                \
    {                                      \
        .pid = NO_PID, .ready_pid = NO_PID \
    }

/* Zeroed in the child of any kind of fork. */
struct runtime_process {
    _Alignas(LARGEST_PAGE_BYTES) uint32_t pid; /* 0 until a thread has joined */
    bool foreign;
};

extern INTERNAL struct runtime_process runtime_process;
/* Valid for a thread that has a slot. */
extern INTERNAL struct channel_header *runtime_channel;

struct channel_slot *runtime_join(struct runtime_thread *thread);

/* The calling thread's slot, or NULL. */
INLINE struct channel_slot *runtime_slot(struct runtime_thread *thread)
{
    return LIKELY(thread->pid == LOAD(runtime_process.pid)) ? thread->slot : runtime_join(thread);
}

/* One comparison, for a wrapper's usual case. If true, thread->slot is valid. */
INLINE bool runtime_is_ready(const struct runtime_thread *thread)
{
    return thread->ready_pid == LOAD(runtime_process.pid);
}

/* False in a call that has interrupted the library, or that the library has led to. */
INLINE bool runtime_enter(struct channel_slot *slot)
{
    if (UNLIKELY(LOAD(slot->busy)))
        return false;
    STORE(slot->busy, 1);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return true;
}

INLINE void runtime_leave(struct channel_slot *slot)
{
    STORE_RELEASE(slot->busy, 0);
}

/* Keeps krecord out but not signal handlers, for an update that they may at worst make inexact. */
INLINE void runtime_enter_quickly(struct channel_slot *slot)
{
    STORE(slot->busy_quickly, 1);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

INLINE void runtime_leave_quickly(struct channel_slot *slot)
{
    STORE_RELEASE(slot->busy_quickly, 0);
}

/* Which of the client's two pages to write. Ask once, after entering. */
INLINE size_t runtime_page(const struct channel_slot *slot)
{
    return LOAD_ACQUIRE(slot->turn) & 1;
}

/*
 * Runs a function that finds the definitions behind the wrappers with dlsym(), and keeps errno.
 * dlsym() may allocate, and an allocator may lock. In a call that comes about so, this is false and
 * runs nothing: the wrapper must then do without.
 */
bool runtime_look_up(void (*look_up)(void));
/* True meanwhile. Volatile, because the compiler is told that dlsym() never calls back. */
extern INTERNAL THREAD_LOCAL volatile bool runtime_is_looking;
