/* --rotate and --keep: when the recording is cut, and the cut itself. */
#pragma once

#include "record/continuous/archive.h"
#include "record/continuous/triggers.h"

struct session;

/* A zeroed one is of a recording that is never cut. */
struct segments {
    struct archive *archive;
    struct triggers triggers;
    struct series_file file; /* of the present segment */
    struct spool *spool;     /* has that file, once the disk is known to take it; or NULL */
    uint64_t origin_unix_ns; /* the recording's time 0 */
    uint64_t length_ns, limit_bytes;
    uint64_t due_ns;
    uint32_t module_cursor;
    uint64_t written_bytes; /* known at the end */

    /* While nothing can be written. */
    struct error *failure; /* of the present segment */
    char *gap_cause;
    uint64_t gap_start_ns, retry_ns, flushed_ns;
};

/* Opens the place of the first segment. */
MUST_CHECK struct error *segments_open(struct session *session, uint64_t start_unix_ns);
void segments_deinit(struct segments *segments);

/* Cuts, if that is due. `end_ns` is when the recording will end anyway. */
void segments_tick(struct session *session, uint64_t end_ns);
/* Takes over the outcome of a write. A failure is outlived. */
void segments_note_write(struct session *session, struct error *error);
/* Hands the last segment over, and waits until all are stored. */
MUST_CHECK struct error *segments_finish(struct session *session, uint64_t time_ns,
                                         struct end_record end);
