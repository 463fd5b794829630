/* Tells other tools' files apart by their content, and converts them to recordings. */
#pragma once

#include "common/base/input_file.h"
#include "common/base/vector.h"
#include "common/format/records.h"

struct import_options {
    string_vector symbol_paths;
    string_vector source_paths;
    const enum embed *embed; /* NULL for the format's own choice */
};

/*
 * Leaves a recording in *fd, a memory file for the caller to close; or -1 if the file is empty or a
 * recording already. What is neither is refused. `name` is for the messages.
 */
MUST_CHECK struct error *import_foreign(struct input_file *file, const char *name,
                                        const struct import_options *options, int *fd);

/* A file, mapped as a recording: itself, or what it was converted to. */
struct imported_file {
    const char *name; /* for messages: the path that was given, or "standard input" */
    struct input_file file;
    uint64_t original_bytes;
    bool is_converted;
};

/* "-" is standard input. Fills a zeroed one, which needs its deinit after an error too. */
MUST_CHECK struct error *imported_file_init(struct imported_file *imported, const char *path,
                                            const struct import_options *options);
void imported_file_deinit(struct imported_file *imported);
