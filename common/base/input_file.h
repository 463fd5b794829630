/* An input's bytes, mapped. A pipe is first copied to an unnamed file, as reading takes passes. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

struct input_file {
    struct bytes bytes;
    bool is_mapped; /* else the bytes are borrowed */
    bool is_held;   /* meanwhile, releasing does nothing */
    size_t released_bytes;
};

/* The descriptor stays the caller's, and may be closed at once. */
MUST_CHECK struct error *input_file_init(struct input_file *file, int fd, const char *name);
void input_file_deinit(struct input_file *file);

/* Drops the pages before the offset from this process's memory. They can still be read. */
void input_file_release(struct input_file *file, size_t offset);

/* An unnamed file in TMPDIR, or else in memory; -1 with errno if there can be neither. */
int spool_create(void);
