/* A directory of files that are named by host and time: adding to it, and deleting from it. */
#pragma once

#include "common/format/series_name.h"
#include "record/continuous/hook.h"
#include "record/continuous/options.h"
#include "record/output/output_file.h"

struct series {
    const char *directory;
    struct series_name name; /* its host and label */
};

struct series_file {
    struct output_file output;
    struct series_name name;
    char *path;
};

/* Gives it its name, and touches no disk. */
void series_file_init(struct series_file *file, const struct series *series,
                      uint64_t start_unix_ns);
/* Makes the directory too, if it is missing. After a failure, the file is closed. */
MUST_CHECK struct error *series_file_make(struct series_file *file, const struct series *series);
/* Both of those. */
MUST_CHECK struct error *series_file_open(struct series_file *file, const struct series *series,
                                          uint64_t start_unix_ns);
/* Puts it on the disk, and gives it the name of a finished file. */
MUST_CHECK struct error *series_file_finish(struct series_file *file, uint64_t length_ns,
                                            uint64_t size_bytes);
/* An unfinished one is removed if it is empty. */
void series_file_close(struct series_file *file);

/*
 * Deletes the oldest beyond the limit, but never the newest. Only files that this user's krecord
 * made, on this host and of this target, count. Age alone takes none that the hook still needs.
 */
void series_prune(const struct series *series, struct keep_limit keep, const struct hook *hook);
