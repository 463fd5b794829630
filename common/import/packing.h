/* Files that are compressed or encoded as a whole. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#define UNPACKED_LIMIT_BYTES (256 * MIB)

struct packing {
    struct bytes signature;
    const char *description; /* "compressed with xz" */
    const char *unpacker;    /* a command that takes the file and prints its content */
};

extern const struct packing *const gzip_packing;

/* By its signature; or NULL. */
const struct packing *packing_of(struct bytes file);

/* Appends the content, or as much as a file that *is_cut holds. */
MUST_CHECK struct error *gzip_unpack(struct bytes file, struct buffer *content, bool *is_cut);
