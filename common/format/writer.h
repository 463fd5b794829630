/*
 * Writes a recording: only ever appends, one whole chunk at a time. Any thread may call it.
 * The first failure sticks: later records are dropped, and writer_flush() reports it.
 */
#pragma once

#include "common/base/error.h"
#include "common/format/batches.h"
#include "common/format/schema.h"

struct writer;

/* The descriptor stays the caller's. `name` is for messages. Nothing is written yet. */
struct writer *writer_create(int fd, const char *name);
/* Goes on after a segment of that size, to which no more frames or stacks may be added. */
struct writer *writer_create_after(int fd, const char *name, uint64_t size_bytes);
/* A second writer of the same recording, which stays with it when the first restarts. */
struct writer *writer_share(struct writer *writer);
/*
 * Begins a new recording, whose ids start afresh. It does not flush the old one. No other thread
 * may be using this writer.
 */
void writer_restart(struct writer *writer, int fd, const char *name);
/* The times of samples, and TIME_FIELDs, are stored as counted from here. */
void writer_set_origin(struct writer *writer, uint64_t origin_ns);
/* Before anything is added: the recording will hold what readers of version 1 would misread. */
void writer_require_newest_version(struct writer *writer);
/* Takes a chunk in place of the descriptor. Returns 0 or an errno value. */
typedef int chunk_taker(void *context, struct bytes chunk);
/* For the rest of this recording. What is taken counts as written. */
void writer_divert(struct writer *writer, chunk_taker *take, void *context);
/* Goes on with that descriptor, which has all that was taken but its last `lost_bytes`. */
void writer_end_diversion(struct writer *writer, int fd, uint64_t lost_bytes);
/* Does not flush. */
void writer_destroy(struct writer *writer);
DEFINE_CLEANUP(struct writer, writer_destroy)

/* The record must encode to at most RECORD_LIMIT_BYTES, with at most LIST_LIMIT items a list. */
void writer_add(struct writer *writer, const struct schema *schema, const void *record);
/* The record that comes before all others. False once it is too late to set or replace it. */
bool writer_set_first(struct writer *writer, const struct schema *schema, const void *record);
/* These two return the new id. Finding duplicates is the caller's job, and optional. */
uint32_t writer_add_frame(struct writer *writer, uint32_t module, uint64_t address);
uint32_t writer_add_stack(struct writer *writer, uint32_t parent, uint32_t frame);
void writer_add_sample(struct writer *writer, const struct sample *sample);

/* Writes what was added since the last chunk. The writer also does so itself when that is much. */
MUST_CHECK struct error *writer_flush(struct writer *writer);
uint64_t writer_written_bytes(struct writer *writer);
