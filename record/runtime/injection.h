/*
 * Injects one client's library into a launched command, and hands the client each page that the
 * target's threads fill. A recording may have several. The functions follow those of a collector.
 */
#pragma once

#include "record/runtime/client.h"
#include "record/session/collector.h"

struct injection;

/* `context` is for the client's functions. */
MUST_CHECK struct error *injection_create(struct session *session,
                                          const struct injection_client *client, void *context,
                                          struct injection **injection);
/* NULL is allowed. */
void injection_destroy(struct injection *injection);

/* The start of the client's own header, for its settings. The target can write all of it. */
struct channel_header *injection_header(const struct injection *injection);

/* One of the layout's spares; NULL beyond the last. */
void *injection_spare(const struct injection *injection, size_t index);
/* Zeroes it, and gives its memory back. */
void injection_clear_spare(struct injection *injection, size_t index);

/* For a copy of the return addresses that a thread has captured, and of Python's words after them.
 */
uint32_t injection_stack(struct injection *injection, uint32_t pid, const uint64_t *words,
                         size_t count, bool is_whole);

/* A command that cannot load the library still runs, with a note that says why it has no data. */
void injection_prepare_launch(struct injection *injection, struct launch_plan *plan);
void injection_start(struct injection *injection);
void injection_tick(struct injection *injection, uint64_t time_ns);
void injection_pause(struct injection *injection, bool paused);
/*
 * Reads the resting pages; those in use are left for the next segment. To the library it is as if
 * the recording had just resumed.
 */
void injection_end_segment(struct injection *injection, uint64_t time_ns);
/* Reads all that is left, and notes which processes and threads were missed. */
void injection_finish(struct injection *injection, uint64_t time_ns);

typedef void injected_thread_visitor(void *context, const struct injected_thread *thread,
                                     uint64_t time_ns);
/* Those that had a slot by that time, with the client's context. */
void injection_each_thread(struct injection *injection, injected_thread_visitor *visit,
                           uint64_t time_ns);
/* Or NULL. */
const struct channel_slot *injection_find_slot(const struct injection *injection, uint32_t tid);
