#include "record/counters/trace_ring.h"

#include "record/perf/refusal.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define USUAL_BYTES (512 * KIB)
#define FEWEST_PAGES 4

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

void trace_ring_unmap(struct ring *ring, struct trace_area *area)
{
    if (area->data)
        munmap((void *)area->data, area->size);
    if (ring->control)
        munmap(ring->control, page_bytes() + ring->size);
    area->data = NULL;
    ring->control = NULL;
}

/* Returns 0 or an errno value. Mapped for writing, the area is never written over unread. */
static int map_both(struct ring *ring, struct trace_area *area, int fd, size_t size)
{
    uint8_t *memory = mmap(NULL, page_bytes() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    ring->control = (struct perf_event_mmap_page *)memory;
    ring->data = memory + page_bytes();
    ring->size = size;
    ring->fd = fd;
    ring->control->aux_offset = page_bytes() + size;
    ring->control->aux_size = size;
    memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(page_bytes() + size));
    if (memory == MAP_FAILED)
        return errno;
    *area = (struct trace_area){memory, size};
    return 0;
}

struct error *trace_ring_map(struct ring *ring, struct trace_area *area, int fd)
{
    for (size_t size = USUAL_BYTES;; size /= 2) {
        const int code = map_both(ring, area, fd, size);
        if (!code)
            return NULL;
        trace_ring_unmap(ring, area);
        if ((code != EPERM && code != ENOMEM) || size <= FEWEST_PAGES * page_bytes())
            return refusal_of_ring(code);
    }
}

void trace_ring_take(struct ring *ring, const struct trace_area *area, struct trace_chunk chunk,
                     struct buffer *copy)
{
    const size_t start = chunk.offset & (area->size - 1), size = MIN(chunk.size, area->size);
    const size_t before_end = MIN(size, area->size - start);
    copy->size = 0;
    buffer_append(copy, area->data + start, before_end);
    buffer_append(copy, area->data, size - before_end);
    __atomic_store_n(&ring->control->aux_tail, chunk.offset + chunk.size, __ATOMIC_RELEASE);
}
