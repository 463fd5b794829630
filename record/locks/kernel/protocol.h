/*
 * What the programs in the kernel and their loader agree on. Only a recorded thread ever writes an
 * event, about itself, so no other process shows in the rings. Times are the kernel's monotonic
 * clock, and pids are those of the recorder's namespace.
 */
#pragma once

#include <linux/types.h>

#define KERNEL_FRAME_LIMIT 32
#define KERNEL_ARGUMENT_COUNT 4
#define KERNEL_RACE_LIMIT 63
#define KERNEL_SUM_LIMIT 8
#define KERNEL_SUMMED_LIMIT 90
#define KERNEL_SUMMED_LENGTH_BITS 20
#define KERNEL_LONGEST_SUMMED_NS 1000000 /* the ledger keeps longer waits singly */
#define KERNEL_LONGEST_BATCH_NS 40000000
#define KERNEL_OVERDUE_BATCH_NS 50000000 /* from this age on, its sums do not change */
#define KERNEL_NAME_BYTES 16
#define KERNEL_NO_SYSCALL (-1)
#define KERNEL_32_BIT_SYSCALL (-2) /* which is numbered otherwise */

/* The programs' only global. */
struct kernel_control {
    __u32 epoch; /* changing it makes every call path new again */
    __u32 stops_summing;
    /* Unless 0, a census changes nothing, and shows only untold returns, and sums this old. */
    __u32 listed_age_ns;
    /* Unless 0, a census passes over the threads that have moved on after this time. */
    __u64 cut_ns;
};

/*
 * A call path is a hash of where the thread stands: see sampling.bpf.h. It stands for the stack
 * that last came with it. `coarse` leaves out the return addresses, and so is known more often.
 */
struct kernel_path {
    __u32 fine, coarse;
};

enum kernel_waker {
    KERNEL_WAKER_NONE,
    KERNEL_WAKER_RECORDED,
    KERNEL_WAKER_OUTSIDE,
    KERNEL_WAKER_KERNEL_THREAD,
    KERNEL_WAKER_TIMER,
    KERNEL_WAKER_TIMEOUT, /* the timer of the sleeper's own call */
    KERNEL_WAKER_DISK,
    KERNEL_WAKER_NETWORK,
    KERNEL_WAKER_INTERRUPT,
};

struct kernel_waking {
    __u64 clock_ns;
    __u32 waker;                  /* enum kernel_waker */
    __u32 pid, tid;               /* 0 for a process that the recorder's namespace does not have */
    struct kernel_path path;      /* of a recorded waker */
    char name[KERNEL_NAME_BYTES]; /* of any other */
};

enum kernel_stay_flag {
    KERNEL_STAY_PREEMPTED = 1,
    KERNEL_STAY_UNINTERRUPTIBLE = 2,
    KERNEL_STAY_FOR_DISK = 4,
    KERNEL_STAY_STOPPED = 8, /* by a signal or a debugger */
};

/* A stay off the CPU. */
struct kernel_stay {
    struct kernel_path path;
    __s16 syscall;
    __u16 flags;
    __u32
        arguments[KERNEL_ARGUMENT_COUNT]; /* the low halves of its second to fifth, for timeouts */
};

/* The end of a stay. It is known on another thread's time, and told with this one's next event. */
struct kernel_return {
    __u64 clock_ns; /* 0 if there is none to tell */
    struct kernel_waking waking;
    struct kernel_stay stay;
    __u16 cpu;
    __u8 sampled; /* the event's stack is that of the stay too */
    __u8 frame_count;
};

/* The start of a futex call, which is also told with the next event. */
struct kernel_futex_call {
    __u64 clock_ns; /* 0 if there is none to tell */
    __u64 address;
    __u32 value;
    __u16 operation;
    __u16 timed;
};

/* Waits at one place that never slept: see races.bpf.h. They come before the rest of their event.
 */
struct kernel_races {
    struct kernel_futex_call call; /* the latest */
    __u64 open_end_ns;             /* when that returned, if no release has followed; or 0 */
    __u64 first_ns;
    struct kernel_path path;
    __u32 held_ns; /* from the end of each of the others to its release */
    __u16 count;   /* of those */
    __u16 lengths_ns[KERNEL_RACE_LIMIT];
};

/* Stays from one place, which the same waker ended. */
struct kernel_sum {
    struct kernel_stay stay;
    __u32 runqueue_ns;
    struct kernel_waking waking;
};

/* A batch of short stays: see sums.bpf.h. They come before the rest of their event. */
struct kernel_sums {
    __u16 sum_count, count;
    __u16 first_cpu, last_cpu, migrations;
    __u64 from_ns, until_ns;
    __u64 left_ns; /* the start of a last stay, which is not among them; or 0 */
    struct kernel_stay stay;
    struct kernel_sum sums[KERNEL_SUM_LIMIT];
    __u32 lengths[KERNEL_SUMMED_LIMIT]; /* in nanoseconds, below the index of the sum */
    /* The number that announced it; or 0. It is cleared first and copied last, so a census finds it
     * only in a whole copy. */
    __u32 batch;
};

enum kernel_event_kind {
    KERNEL_EVENT_RUNS,       /* only what was left to tell */
    KERNEL_EVENT_EXITS,      /* it tells no more, but may still wake those who wait for that */
    KERNEL_EVENT_DEPARTS,    /* from the cgroup that is recorded */
    KERNEL_EVENT_LEAVES,     /* the CPU, for `stay` */
    KERNEL_EVENT_WAKES,      /* from stay.path; `number` is the tid, or 0 if it is not yet asleep */
    KERNEL_EVENT_FUTEX_ENDS, /* with the result `number`; a wait that never slept has stay.path */
    KERNEL_EVENT_BEGINS_SUMS, /* of the batch `number`, which its next event brings */
};

struct kernel_event {
    __u32 kind;
    __u32 pid, tid;
    __s32 number;
    struct kernel_stay stay;
    __u32 ends_call;     /* a wake is the only one that its futex call may make */
    __u32 syscall_count; /* since its last event */
    struct kernel_futex_call call;
    /* It ends after the last of the following that it has. */
    struct kernel_return returned;
    struct kernel_races races;
    __u64 frames[KERNEL_FRAME_LIMIT]; /* of the kernel during the stay, innermost first */
    struct kernel_sums sums;
};
