/*
 * Sums in the file: the costs of each chain of functions, which is all that the flat profile, the
 * trees and the flame graph need when nothing is filtered. They are what this very loader makes of
 * the samples, so a file reads the same with them and without.
 */
#pragma once

#include "common/format/writer.h"

struct sums_policy {
    uint64_t size_limit_bytes; /* of the file with them */
    bool even_if_useless;      /* for a small file, or one whose stacks hardly repeat */
};

/*
 * Appends sums and an index to the finished recording that the writer has written to `fd`, if it
 * can be read back and they help. False if a write failed: the recording is then still whole, up to
 * writer_written_bytes().
 */
MUST_CHECK bool sums_store(int fd, struct writer *writer, struct sums_policy policy);
/* Its last step. The sums that the file has by then must be those of all its samples. */
void index_store(int fd, struct writer *writer);
