/* Numbers the files and lines of a listing while it is built. */
#pragma once

#include "common/code/listing.h"

/* One level of inlining, from the recording or from a local binary. */
struct named_level {
    const char *function;
    uint32_t file; /* the listing's */
    uint32_t line;
};

typedef VECTOR(struct named_level) level_vector;

uint32_t listing_add_file(struct listing *listing, const struct source_file *file);
/* For a path that comes from a binary: it takes the hash and text that the recording has for it. */
uint32_t listing_add_path(struct listing *listing, const char *path);
uint32_t listing_add_line(struct listing *listing, struct named_level level);
/* The levels are innermost first. Those outside the listed function are dropped. */
struct origin listing_add_origin(struct listing *listing, const level_vector *levels);
