/*
 * Where the recording goes. A file is made under a temporary name, and takes its own only once
 * recording is about to start, so a run that fails before that disturbs no earlier file.
 */
#pragma once

#include "common/base/error.h"

struct writer;

struct output_file {
    int fd;
    const char *description; /* the path as given, or "standard output" */
    int directory_fd;        /* -1 for a pipe or a device */
    char *name;
    char *temporary_name; /* NULL once it has its own */
    bool kept_old;
};
#define OUTPUT_FILE_CLOSED           \
    {                                \
        .fd = -1, .directory_fd = -1 \
    }

/*
 * Follows only the symbolic links that belong to us or to root. For "-" it takes standard output,
 * and leads whatever else is written there to standard error.
 */
MUST_CHECK struct error *output_file_open(struct output_file *output, const char *path);
/* Gives it its name. A regular file of that name becomes NAME.old. */
MUST_CHECK struct error *output_file_commit(struct output_file *output);
/* After that: gives it another name in its directory. */
MUST_CHECK struct error *output_file_rename(struct output_file *output, const char *name);
/* Removes it, and puts back the file that it replaced. */
void output_file_withdraw(struct output_file *output);
/* After its END: adds what lets a large file be read faster, within the limit. It cannot fail. */
void output_file_add_sums(const struct output_file *output, struct writer *writer,
                          uint64_t limit_bytes);
/* Drops what a failed write left after that many bytes. */
void output_file_trim(const struct output_file *output, uint64_t size_bytes);
/*
 * For a finished file of that size, which others may have deleted, renamed or cut short meanwhile.
 * A deleted one is written again. Sets *remark, for the caller to free, unless all is as expected.
 */
MUST_CHECK struct error *output_file_secure(struct output_file *output, uint64_t size_bytes,
                                            char **remark);
/* Returns what only closing brings to light, as on a network file system. */
MUST_CHECK struct error *output_file_close(struct output_file *output);
