/* Finds the text of a recorded source file, and says how far it can be trusted. */
#pragma once

#include "common/code/source_text.h"
#include "common/profile/profile.h"

struct source_options {
    string_vector prefix_maps; /* each "OLD=NEW" */
    /* For output that is passed on: only text whose hash matches, or that lies under --source. */
    bool strict;
};

/* From the least to the most trusted. There is text from SOURCE_FORCED on. */
enum source_status {
    SOURCE_MISSING,
    SOURCE_WITHHELD,   /* strict, and there is no hash to check */
    SOURCE_CHANGED,    /* its hash differs */
    SOURCE_FORCED,     /* its hash differs, but --source names the file */
    SOURCE_UNVERIFIED, /* there is no hash to check */
    SOURCE_VERIFIED,
    SOURCE_EMBEDDED,
};

struct source {
    enum source_status status;
    const char *found_at; /* NULL if it is missing or embedded */
    struct source_text text;
};

/*
 * Looks in the recording, the profile's source paths, the prefix maps, the recorded path and the
 * working directory. For the `principal` file of a listing, --source may name a renamed copy.
 * Opens only regular files. The result is in the arena.
 */
struct source source_find(const struct profile *profile, const struct source_file *file,
                          bool principal, const struct source_options *options,
                          struct arena *arena);

const char *source_status_name(enum source_status status);
