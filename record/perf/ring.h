/*
 * The buffers that the kernel writes records into, and their merge into one order of time. Records
 * are read where they lie; only one that wraps around the end of its ring is copied.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/vector.h"

#include <linux/perf_event.h>

/* Positions count bytes since the ring was made; the kernel may write up to tail + size. */
struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size; /* a power of two */
    uint64_t head;
    uint64_t tail;
    uint64_t previewed;
    uint64_t tail_at_refresh;
    bool was_full; /* at some time, as far as we can tell */

    /* The owner's. */
    int fd;
    uint32_t cpu;
    uint32_t classes; /* a bit for each enum ring_class that writes to it */
    uint64_t throttled_since_ns;
};

typedef void ring_visitor(void *context, struct ring *ring, struct bytes record);

struct ring_turn {
    uint64_t clock_ns;
    struct ring *ring;
};

/* Working space. A zeroed one is ready. */
struct ring_merge {
    VECTOR(struct ring_turn) heap;
    struct buffer wrapped;
};

void ring_merge_deinit(struct ring_merge *merge);

/* Learns how far the kernel has written. The two functions below go no further. */
void ring_refresh(struct ring *ring);
/* Shows each record once, ahead of its turn, and leaves it in the ring. */
void ring_preview(struct ring_merge *merge, struct ring *ring, ring_visitor *visit, void *context);
/* Takes the records up to that time out of the rings, oldest first. */
void ring_merge_run(struct ring_merge *merge, struct ring *rings, size_t ring_count,
                    uint64_t until_clock_ns, ring_visitor *visit, void *context);
