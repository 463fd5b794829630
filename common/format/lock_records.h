/*
 * Locks and waits: one model for every way of capturing them. Each stretch of a thread's waiting is
 * stored once, either singly as a long wait or within an interval's tallies. Thread and stack ids
 * are the recording's, and 0 means unknown. docs/format-locks.md is the specification.
 */
#pragma once

#include "common/format/container.h"
#include "common/format/schema.h"

enum {
    RECORD_LOCK_CAPTURE = RECORD_FAMILY_LOCKS,
    RECORD_LOCK,
    RECORD_LOCK_FUNCTION,
    RECORD_WAIT_INTERVAL,
    RECORD_LONG_WAITS,
    RECORD_DEADLOCK,
    RECORD_HIDDEN_LOCKS,
};

enum lock_mode {
    LOCK_MODE_TRACE,
    LOCK_MODE_EXACT,
    LOCK_MODE_SWITCHES, /* context-switch records and /proc only */
};

/* A quantity whose bit is clear was not measured, whatever the records hold. */
enum lock_measure {
    MEASURES_LOCKS = 1 << 0,        /* waits name their lock */
    MEASURES_ACQUISITIONS = 1 << 1, /* uncontended ones too */
    MEASURES_HOLDS = 1 << 2,        /* without MEASURES_ACQUISITIONS, of contended ones only */
    MEASURES_BLAME = 1 << 3,
    MEASURES_SPIN = 1 << 4,
    MEASURES_RUNQUEUE = 1 << 5,
    MEASURES_OFF_CPU = 1 << 6, /* all time off the CPU, not just that in known functions */
    MEASURES_DEADLOCKS = 1 << 7,
    MEASURES_EVERY_HOLD = 1 << 8, /* none is estimated from a sample of them */
    MEASURES_SYSCALLS = 1 << 9,
    MEASURES_KERNEL_STACKS = 1 << 10,
    MEASURES_TIMEOUTS = 1 << 11,
    MEASURES_WAKERS = 1 << 12,       /* the recorded threads that ended waits, with their stacks */
    MEASURES_EVERY_WAKER = 1 << 13,  /* other processes and devices too, and the queuing after */
    MEASURES_SIGNAL_BLAME = 1 << 14, /* for condition variables: the signaller is the holder */
    MEASURES_THREADS = 1 << 15,      /* their spans */
    MEASURES_MIGRATIONS = 1 << 16,
    MEASURES_LOCK_LIVES = 1 << 17, /* locks are seen to be made and destroyed */
};

/* Written at the start and when it changes. The last one counts. */
struct lock_capture_record {
    enum lock_mode mode;
    uint32_t measures;     /* enum lock_measure */
    uint64_t long_wait_ns; /* waits from this length are stored singly, within a budget */
    uint64_t lost_events;  /* so far */
};

enum lock_kind {
    LOCK_FUTEX, /* nothing more is known */
    LOCK_MUTEX,
    LOCK_RWLOCK,
    LOCK_COND,
    LOCK_SEMAPHORE,
    LOCK_SPINLOCK,
    LOCK_BARRIER,
    LOCK_MONITOR, /* Java's */
    LOCK_KIND_COUNT
};

/* A second record with the same id replaces the first. */
struct lock_record {
    uint32_t id;
    enum lock_kind kind;
    uint32_t pid;
    uint64_t address;     /* at run time; 0 for all the rare locks of this kind together */
    const char *name;     /* "symbol" or "symbol+0x8" in a global; a Java class; or empty */
    uint32_t first_stack; /* of its first known user */
    uint32_t life;        /* tells apart the locks that had this address in turn */
};

struct lock_function_record {
    uint32_t id;
    const char *name;
    bool probed; /* the user's own: its time is in its call tallies, not in waits */
};

enum wait_reason {
    WAIT_OTHER,
    WAIT_LOCK, /* any kind but a condition variable */
    WAIT_COND,
    WAIT_SLEEP,
    WAIT_JOIN,
    WAIT_IO,
    WAIT_RUNQUEUE, /* preempted */
    WAIT_REASON_COUNT
};

/* Who waited, where, and for what. */
struct wait_key {
    enum wait_reason reason;
    uint32_t lock;     /* or 0 */
    uint32_t function; /* the lock function that was called; or 0 */
    uint32_t thread;
    uint32_t stack;
};

/* How a waiting thread came into the kernel. */
enum wait_entry {
    ENTRY_UNKNOWN,
    ENTRY_SYSCALL,
    ENTRY_PAGE_FAULT,
    ENTRY_INTERRUPT, /* it was preempted or stopped in its own code */
    WAIT_ENTRY_COUNT
};

enum wait_timeout {
    TIMEOUT_UNKNOWN,
    TIMEOUT_NONE,
    TIMEOUT_SET, /* and the wait ended before it, or is open */
    TIMEOUT_EXPIRED,
    WAIT_TIMEOUT_COUNT
};

/* How a thread waited. Zeroed, nothing is known. */
struct wait_manner {
    enum wait_entry entry;
    enum wait_timeout timeout;
    uint32_t kernel_stack; /* of the kernel's frames alone; or 0 */
    const char *syscall;   /* like "fsync"; empty if there is none or it is unknown */
};

enum waker_kind {
    WAKER_UNKNOWN,
    WAKER_THREAD,  /* of a recorded process */
    WAKER_PROCESS, /* that is not recorded */
    WAKER_TIMER,
    WAKER_DISK,
    WAKER_NETWORK,
    WAKER_KERNEL, /* another interrupt, or a kernel thread */
    WAKER_NONE,   /* none was needed: the thread was only preempted, or never slept */
    WAKER_KIND_COUNT
};

/* What ended a wait. Zeroed, nothing is known. */
struct waker {
    enum waker_kind kind;
    uint32_t thread, stack; /* of a WAKER_THREAD; either may be 0 */
    uint32_t pid;           /* of a WAKER_THREAD or WAKER_PROCESS; or 0 */
    const char *name;       /* of a WAKER_PROCESS or a kernel thread; or empty */
};

/* The part of a tally that one waker ended. */
struct waker_share {
    struct waker waker;
    uint64_t count;
    uint64_t wait_ns;
};

struct wait_times {
    uint64_t wait_ns;     /* from request to acquisition */
    uint64_t spin_ns;     /* the part of it on a CPU */
    uint64_t runqueue_ns; /* the part of it ready to run, but waiting for a CPU */
};

static inline void wait_times_add(struct wait_times *sum, struct wait_times times)
{
    sum->wait_ns += times.wait_ns;
    sum->spin_ns += times.spin_ns;
    sum->runqueue_ns += times.runqueue_ns;
}

/* Four buckets for each power of two. */
#define WAIT_BUCKET_COUNT 252

static inline uint32_t wait_bucket(uint64_t wait_ns)
{
    if (wait_ns < 4)
        return (uint32_t)wait_ns;
    const uint32_t shift = 61 - (uint32_t)__builtin_clzll(wait_ns);
    return 4 * shift + (uint32_t)(wait_ns >> shift);
}

static inline uint64_t wait_bucket_start_ns(uint32_t bucket)
{
    if (bucket >= WAIT_BUCKET_COUNT)
        return UINT64_MAX;
    return bucket < 4 ? bucket : (uint64_t)(4 + bucket % 4) << (bucket / 4 - 1);
}

struct wait_tally {
    struct wait_key key;
    uint64_t count;
    struct wait_times times;
    uint64_t longest_ns;
    LIST(uint64_t) histogram; /* each is count << 8 | bucket */
    struct wait_manner manner;
    LIST(struct waker_share) wakers; /* what they leave of the tally has an unknown waker */
    uint64_t folded_locks;           /* at most so many locks lost their identity to this tally */
};

struct blame_tally {
    uint32_t lock;
    uint32_t thread; /* that waited; 0 for any or all of the lock's waiters */
    uint32_t stack;  /* of the holder */
    uint64_t blame_ns;
    uint32_t waiter_stack; /* or 0 */
};

struct use_tally {
    uint32_t lock;
    uint32_t thread;
    uint64_t acquisitions;
    uint64_t hold_ns; /* where holds are sampled, scaled up to all of them */
};

struct call_tally {
    uint32_t function;
    uint32_t thread;
    uint32_t stack;
    uint64_t calls;
    uint64_t time_ns; /* from entry to return; may be NOT_MEASURED */
};

/* A stretch of a thread's life in which it was watched. Its spans never overlap, and add up. */
struct thread_span {
    uint32_t thread;
    uint64_t from_ns, to_ns;
    uint64_t running_ns; /* on a CPU, which includes its waits' spin_ns */
    uint64_t switches;   /* off a CPU, for any reason */
    uint64_t preemptions;
    uint64_t migrations;
    bool began, ended; /* the thread itself did, at from_ns and at to_ns */
};

/* What ended between two times, but for the long waits. */
struct wait_interval_record {
    uint64_t from_ns, to_ns;
    LIST(struct wait_tally) waits;
    LIST(struct blame_tally) blames;
    LIST(struct use_tally) uses;
    LIST(struct call_tally) calls;
    LIST(struct thread_span) spans;
};

/* A holder's release of the lock during a wait, or whatever else woke the waiter. */
struct wake {
    uint64_t after_ns; /* from the start of the wait; may be NOT_MEASURED */
    uint32_t thread;
    uint32_t stack;
    uint64_t blame_ns; /* the part of the wait that is this holder's doing */
};

struct long_wait {
    struct wait_key key;
    uint64_t start_ns;
    struct wait_times times;
    bool open; /* still waiting when the recording, or the thread, ended */
    LIST(struct wake) wakes;
    struct wait_manner manner;
    struct waker waker;
};

struct long_waits_record {
    LIST(struct long_wait) waits;
};

struct deadlocked_thread {
    uint32_t thread;
    uint32_t lock; /* that it waits for, which the next in the cycle holds */
    uint32_t stack;
};

struct deadlock_record {
    uint64_t time_ns; /* when it was found */
    LIST(struct deadlocked_thread) threads;
};

/* A process whose runtime makes its tasks wait without the kernel or the C library knowing. */
struct hidden_locks_record {
    uint32_t pid;
    const char *runtime; /* "Go" */
};

extern const struct schema lock_capture_schema, lock_schema, lock_function_schema,
    wait_interval_schema, long_waits_schema, deadlock_schema, hidden_locks_schema;
