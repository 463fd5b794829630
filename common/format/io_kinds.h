/* The words of the records on input and output. The programs in the kernel use them too. */
#pragma once

enum io_operation {
    IO_READ,
    IO_WRITE,
    IO_SYNC,    /* of a disk: a flush of its cache */
    IO_DISCARD, /* of a disk only */
    IO_OPERATION_COUNT
};

enum io_target_kind {
    IO_TARGET_OTHER,
    IO_TARGET_FILE, /* a directory too */
    IO_TARGET_PIPE,
    IO_TARGET_TCP,
    IO_TARGET_UDP,
    IO_TARGET_UNIX,
    IO_TARGET_SOCKET, /* of any other protocol */
    IO_TARGET_DEVICE, /* opened like a file */
    IO_TARGET_DISK,   /* its tallies are of requests to the disk, not of calls */
    IO_TARGET_KIND_COUNT
};

enum io_flag {
    IO_FAILED = 1,
    IO_SYNCHRONOUS = 2, /* a write that returns only once it is on the disk */
    IO_DIRECT = 4,      /* past the page cache */
    IO_APPORTIONED = 8, /* its stack got a share of calls that had several, by a sample of them */
};

/* Ways to move data that pass by the calls that are counted. */
enum io_bypass {
    IO_BY_MAPPING,
    IO_BY_URING,
    IO_BY_AIO,
    IO_BY_32_BIT_CALLS,
    IO_BYPASS_COUNT
};
