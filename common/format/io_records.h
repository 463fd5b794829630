/* The records on input and output: the targets' calls by file and socket, and the disks' load. */
#pragma once

#include "common/format/container.h"
#include "common/format/io_kinds.h"
#include "common/format/schema.h"

enum {
    RECORD_IO_TARGET = 120,
    RECORD_IO_CALLS,
    RECORD_IO_BYPASS,
    RECORD_IO_DISKS,
};

struct io_target_record {
    uint32_t id;
    enum io_target_kind kind;
    const char *name;  /* a path, a peer's address, or like "pipe:[81]" */
    const char *local; /* a socket's own address; or empty */
    uint64_t device;   /* a file's st_dev; or 0 */
    const char *disk;  /* that holds a file, like "sda"; or empty */
};

struct io_tally {
    uint32_t thread, stack, target;
    enum io_operation operation;
    uint32_t flags;      /* enum io_flag */
    uint32_t size_class; /* see size_class.h; 0 for syncs and failures */
    uint64_t calls, bytes, wait_ns, longest_ns;
    uint64_t first_us,
        span_us;              /* the first one's end after from_ns, and the last one's after that */
    LIST(uint64_t) histogram; /* as in a wait_tally */
};

/* Every segment in which calls were watched has one of these at least. */
struct io_calls_record {
    uint64_t from_ns;
    uint64_t lost_calls; /* that the kernel had no room for, since the record before */
    LIST(struct io_tally) tallies;
};

struct io_bypass_record {
    enum io_bypass bypass;
    const char *path; /* of a mapped file; otherwise empty */
};

struct disk_requests {
    enum io_operation operation;
    uint64_t count, bytes, wait_ns;
};

struct disk_load {
    const char *name;
    uint64_t device;
    uint64_t busy_ns; /* with any request under way */
    LIST(struct disk_requests) requests;
};

/* What the whole machine asked of its disks. Idle ones are left out. */
struct io_disks_record {
    uint64_t from_ns, to_ns;
    LIST(struct disk_load) disks;
};

extern const struct schema io_target_schema, io_calls_schema, io_bypass_schema, io_disks_schema;
