/*
 * What the programs that count input and output agree on with the recorder. They sum into one of
 * two pairs of maps, while the recorder empties the other. Times are the kernel's monotonic clock.
 */
#pragma once

#include "common/format/io_kinds.h"

#include "record/bpf/walked_path.h"

#include <linux/types.h>

#define IO_SYSCALL_LIMIT 512
#define IO_SUM_LIMIT 65536
#define IO_WRITER_SLOTS 256
#define IO_NAME_BYTES 1024
/* Of those that wait_bucket() numbers: from 64 ns to 275 s. The outer two take what lies beyond. */
#define IO_FIRST_BUCKET 20
#define IO_BUCKET_COUNT 128

enum io_call_shape {
    CALL_IGNORED,
    CALL_PLAIN,        /* it returns the bytes that it moved */
    CALL_FLAGGED,      /* the same, with RWF_ flags */
    CALL_RECEIVES,     /* with MSG_ flags */
    CALL_SENDS_TO,     /* with an address and its length */
    CALL_SENDS_HEADER, /* with a struct msghdr */
    CALL_BATCHED,      /* it returns a number of struct mmsghdr */
    CALL_COPIES,       /* it also reads from `source_argument` */
    CALL_EITHER_WAY,   /* as the descriptor was opened */
    CALL_SYNCS_ALL,    /* this and the next have no descriptor */
    CALL_SYNCS_MAPPING,
    CALL_SYNCS_RANGE,
    CALL_MAPS,
    CALL_BYPASSES, /* `operation` is an enum io_bypass */
};

/* The numbers of system calls differ by processor, so the recorder describes them. */
struct io_call_rule {
    __u8 shape, operation;
    __u8 descriptor_argument, source_argument, flags_argument;
};

struct io_control {
    __u64 from_ns;     /* when the recording last began or resumed; 0 while it is paused */
    __u32 generation;  /* its lowest bit chooses the maps */
    __u32 epoch;       /* changing it makes every call path new again */
    __u32 direct_flag; /* O_DIRECT */
    __u32 tickets;
    __u64 added_sums, lost_calls;
    __u8 bypassed[8]; /* by enum io_bypass */
    struct io_call_rule rules[IO_SYSCALL_LIMIT];
    struct {
        __u64 count; /* of programs that may be using either generation */
    } __attribute__((aligned(64))) writers[IO_WRITER_SLOTS];
};

/* Targets that have no file. */
enum {
    TARGET_ID_ALL_FILES = 1,
    TARGET_ID_MAPPED_FILES,
};

#define OPERATION_MAP IO_OPERATION_COUNT

/* Only one thread or CPU ever writes to a sum. */
struct io_sum_key {
    __u64 target;
    __u64 path;   /* see stacks.bpf.h */
    __u32 writer; /* a tid; for a disk, a CPU */
    __u32 ticket; /* of the stack that was told for this one call; or 0 */
    __u16 operation, flags;
    __u32 size_class;
};

struct io_sum {
    __u64 calls, bytes, wait_ns, longest_ns;
    __u64 first_ns, last_ns; /* when those ended */
    __u64 coarse_path;
    __u32 pid;
    __u32 buckets[IO_BUCKET_COUNT];
};

struct io_address {
    __u8 bytes[16];
    __u16 port; /* in the network's order */
};

/* By the id of a target. */
struct io_description {
    __u64 inode, file_system; /* the latter's magic number */
    __u32 device;             /* as the kernel packs it */
    __u16 mode;               /* 0 for a disk */
    __u16 family, type;       /* of a socket */
    struct io_address local, peer;
    /* As the process's own mount namespace has it; or a Unix socket's or a disk's name. */
    struct walked_path path;
    char name[IO_NAME_BYTES + PATH_COMPONENT_BYTES];
};

/* What comes with a stack. */
struct io_ticket {
    __u64 path, coarse_path;
    __u32 number;
};
