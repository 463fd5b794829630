/* A ring with an AUX area: the CPU writes a trace there, and records in the ring tell how far. */
#pragma once

#include "common/base/error.h"
#include "common/perf_event/parse.h"
#include "record/perf/ring.h"

struct trace_area {
    const uint8_t *data;
    size_t size; /* a power of two */
};

/* Maps both, as large as this user may lock. The descriptor stays the caller's. */
MUST_CHECK struct error *trace_ring_map(struct ring *ring, struct trace_area *area, int fd);
/* Accepts zeroed ones. */
void trace_ring_unmap(struct ring *ring, struct trace_area *area);

/* Replaces the copy with the chunk's bytes, and lets the CPU write over them. */
void trace_ring_take(struct ring *ring, const struct trace_area *area, struct trace_chunk chunk,
                     struct buffer *copy);
