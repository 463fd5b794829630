/* An input's bytes, mapped. A pipe is first copied to an unnamed file, as reading takes passes. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

struct mapped_file {
    struct bytes bytes;
    size_t released_bytes;
};

/* The descriptor stays the caller's, and may be closed at once. */
MUST_CHECK struct error *mapped_file_init(struct mapped_file *file, int fd, const char *name);
void mapped_file_deinit(struct mapped_file *file);

/* Drops the pages before the offset from this process's memory. They can still be read. */
void mapped_file_release(struct mapped_file *file, size_t offset);
