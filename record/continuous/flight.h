/* The flight recorder: the latest finished segments, in memory, and the files that they become. */
#pragma once

#include "record/continuous/series.h"

#define FLIGHT_FILE_LIMIT 1000

struct held_segment {
    int fd; /* of a memory file */
    uint64_t start_unix_ns, length_ns;
    uint64_t size_bytes;
};

struct flight_file {
    char *path;
    uint64_t size_bytes;
    uint64_t inode;
};

struct flight {
    struct series place; /* what -o says, be it a directory or not */
    struct keep_limit keep;
    uint64_t disk_limit_bytes;
    bool has_directory;
    struct output_file stream; /* a pipe or a device, which takes all; or closed */
    VECTOR(struct held_segment) held;
    VECTOR(struct flight_file) files; /* that triggers wrote, oldest first */
};

/* Finds out now whether it will be able to write. */
MUST_CHECK struct error *flight_init(struct flight *flight, struct series place,
                                     struct keep_limit keep, uint64_t disk_limit_bytes);
void flight_deinit(struct flight *flight);

/* Takes the descriptor over, and drops the oldest that are beyond the limit. */
void flight_hold(struct flight *flight, struct held_segment segment);
/*
 * Writes all that it holds, and then holds nothing: no sample gets into two files. After a failure
 * it still has it all. `file` tells what was written; its path is borrowed, and NULL for a stream.
 */
MUST_CHECK struct error *flight_write(struct flight *flight, bool is_last,
                                      struct flight_file *file);
