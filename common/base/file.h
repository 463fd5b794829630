/* Whole-file and descriptor input and output, with interruptions and short writes handled. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Closes *fd unless it is negative, and leaves it at -1. Keeps errno. */
void close_variable(int *fd);
#define AUTO_CLOSE CLEANUP(close_variable)

/* Append everything up to end of file. More than limit_bytes is an error with EFBIG. */
MUST_CHECK struct error *fd_read_all(int fd, const char *name, size_t limit_bytes,
                                     struct buffer *contents);
MUST_CHECK struct error *file_read(const char *path, size_t limit_bytes, struct buffer *contents);

/* A small file of /proc or /sys without its last newline, for the caller to free; or NULL. */
char *file_read_text(const char *path_format, ...) PRINTF_LIKE(1);

/* Returns 0 or an errno value. */
MUST_CHECK int fd_write_all(int fd, const void *bytes, size_t size);

/* Opens for reading, and never blocks on or wakes a FIFO or a device. -1 with errno otherwise. */
int file_open_regular(const char *path);

/* What follows the last slash. */
const char *path_basename(const char *path);
/* For the caller to free. One spelling for the many of a header, like "src/../include/./a.h". */
char *path_tidy(const char *path);
