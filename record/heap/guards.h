/* --heap-guard in krecord: sets the guards up, and writes down what they catch. */
#pragma once

#include "record/heap/preload/guard_shared.h"
#include "record/session/session.h"

struct guards {
    struct session *session;
    enum guard_mode mode;
    enum guard_side side;
    struct guard_shared *shared; /* the target can write all of it */
    uint64_t mapping_limit;
    struct guard_counts written;
    uint64_t next_counts_ns;
    uint64_t error_count;
};

/* From the options' words, which may be NULL. It must not move afterwards. */
MUST_CHECK struct error *guards_init(struct guards *guards, struct session *session,
                                     const char *mode, const char *side);
/* These follow the calls of a collector. Without `shared`, `obstacle` says why there is none. */
void guards_start(struct guards *guards, struct guard_shared *shared, const char *obstacle);
void guards_tick(struct guards *guards, uint64_t time_ns);
/* At the end of a segment. */
void guards_flush(struct guards *guards, uint64_t time_ns);
void guards_finish(struct guards *guards, uint64_t time_ns);
