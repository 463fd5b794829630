/*
 * Makes and writes one file of a series on a thread of its own. On a saturated disk either may
 * take many seconds, and the rings hold a fraction of one.
 */
#pragma once

#include "common/format/writer.h"
#include "record/continuous/series.h"

struct spool;

/*
 * The file is the spool's until spool_finish(), and is made first if it only has a name so far.
 * NULL if there is no thread to be had.
 */
struct spool *spool_start(const struct series *series, const struct series_file *file);
/* From now on the writer's chunks go through it. That waits only once 64 MiB are waiting. */
void spool_serve(struct spool *spool, struct writer *writer);
/* A copy of the first failure, if any. Then all that came by that reading of the clock is stored.
 */
MUST_CHECK struct error *spool_failure(struct spool *spool, uint64_t *stored_clock_ns);
/* Waits until all is stored, gives the file back to the caller and the writer, and frees the spool.
 */
MUST_CHECK struct error *spool_finish(struct spool *spool, struct writer *writer,
                                      struct series_file *file);
