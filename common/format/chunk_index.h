/*
 * The index at the end of a file of one segment. One quick checksum shows that the file is as it
 * was written, so that a reader need not unpack every chunk to learn that, and what is in it.
 */
#pragma once

#include "common/base/input_file.h"
#include "common/format/sum_records.h"

/* NULL if the file has none, or has changed in any way since. */
const struct index_record *chunk_index_find(struct input_file file, struct arena *arena);
/* The one to append. NULL unless the file is one sound segment. */
const struct index_record *chunk_index_make(struct input_file file, struct arena *arena);
