/*
 * Takes a long recording's segments as they are cut, and does all that is slow on a thread of its
 * own: their lines and code, the disk, --keep and --on-file. So the rings are never left waiting.
 */
#pragma once

#include "common/builder/builder.h"
#include "record/continuous/spool.h"

#define ARCHIVE_BACKLOG_LIMIT 2 /* segments that are not yet stored */

struct archive;

struct archive_settings {
    const struct continuous_options *options;
    struct series place;
    uint64_t disk_limit_bytes; /* for a file of a series, or all those of a flight recorder */
    bool quiet;
};

MUST_CHECK struct error *archive_create(struct archive_settings settings, struct archive **archive);
/* Waits a little for --on-file. NULL is allowed. */
void archive_destroy(struct archive *archive);

/* Where a segment is to be written: a file of the series, or memory. Even a failure sets it. */
MUST_CHECK struct error *archive_open_file(struct archive *archive, uint64_t start_unix_ns,
                                           struct series_file *file);

/* Where the files are made, if it rotates into a directory. Otherwise NULL. */
const struct series *archive_series(const struct archive *archive);

struct cut_segment {
    struct open_segment *segment;
    struct series_file file;
    uint64_t length_ns;
    struct end_record end; /* a flight recorder writes for any reason but END_ROTATED */
    bool has_failed;       /* and the user has been told */
    struct spool *spool;   /* if one has the file */
};

/* Takes all of it over. */
void archive_add(struct archive *archive, struct cut_segment cut);
/* It has so much to do that the next cut should wait. */
bool archive_is_behind(struct archive *archive);
/* It rotates into standard output, which takes no more. archive_finish() will say why. */
bool archive_has_lost_stream(struct archive *archive);
/* Waits until all is written. The error is that of the last segment. */
MUST_CHECK struct error *archive_finish(struct archive *archive, uint64_t *written_bytes);
