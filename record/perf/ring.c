#include "record/perf/ring.h"

#include "common/perf_event/parse.h"

#define LARGEST_RECORD_BYTES (64 * KIB)
#define SMALLEST_RECORD_BYTES 40

void ring_merge_deinit(struct ring_merge *merge)
{
    vector_deinit(&merge->heap);
    buffer_deinit(&merge->wrapped);
}

/* The acquire pairs with the kernel's publishing of data_head, after the records before it. */
void ring_refresh(struct ring *ring)
{
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    const size_t margin = MIN(LARGEST_RECORD_BYTES, ring->size / 2);
    ring->was_full |= ring->head - ring->tail_at_refresh >= ring->size - margin;
    ring->tail_at_refresh = ring->tail;
}

/* The release keeps our reads ahead of the kernel's reuse of the space. */
static void release_up_to(struct ring *ring, uint64_t position)
{
    ring->tail = position;
    __atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}

/* Records are multiples of 8 bytes, so no word is split by the end of the ring. */
static const void *word_at(const struct ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->size - 1));
}

/* NULL at the head, or where the bytes are no record. */
static const struct perf_event_header *header_at(const struct ring *ring, uint64_t position)
{
    if (position >= ring->head)
        return NULL;
    const struct perf_event_header *header = word_at(ring, position);
    const bool sound = header->size >= SMALLEST_RECORD_BYTES && header->size % 8 == 0 &&
                       header->size <= MIN(ring->head - position, ring->size);
    return sound ? header : NULL;
}

static struct bytes record_at(struct ring_merge *merge, const struct ring *ring, uint64_t position)
{
    const struct perf_event_header *header = word_at(ring, position);
    const size_t room = ring->size - (position & (ring->size - 1));
    if (header->size <= room)
        return (struct bytes){(const uint8_t *)header, header->size};
    merge->wrapped.size = 0;
    buffer_append(&merge->wrapped, header, room);
    buffer_append(&merge->wrapped, ring->data, header->size - room);
    return buffer_bytes(&merge->wrapped);
}

void ring_preview(struct ring_merge *merge, struct ring *ring, ring_visitor *visit, void *context)
{
    ring->previewed = MAX(ring->previewed, ring->tail);
    while (header_at(ring, ring->previewed)) {
        const struct bytes record = record_at(merge, ring, ring->previewed);
        visit(context, ring, record);
        ring->previewed += record.size;
    }
}

/* Sets the time of the ring's next record, and says whether that is due. */
static bool find_turn(struct ring_turn *turn, uint64_t until_clock_ns)
{
    struct ring *ring = turn->ring;
    const struct perf_event_header *header = header_at(ring, ring->tail);
    if (!header) {
        if (ring->tail != ring->head) /* there is no telling where the next record starts */
            release_up_to(ring, ring->head);
        return false;
    }
    const size_t offset = header->type == PERF_RECORD_SAMPLE
                              ? SAMPLE_TIME_OFFSET
                              : (size_t)header->size - TRAILER_TIME_OFFSET;
    memcpy(&turn->clock_ns, word_at(ring, ring->tail + offset), sizeof(turn->clock_ns));
    return turn->clock_ns <= until_clock_ns;
}

static void sift_down(struct ring_turn *heap, size_t count, size_t index)
{
    const struct ring_turn moving = heap[index];
    for (size_t child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count && heap[child + 1].clock_ns < heap[child].clock_ns;
        if (heap[child].clock_ns >= moving.clock_ns)
            break;
        heap[index] = heap[child];
    }
    heap[index] = moving;
}

void ring_merge_run(struct ring_merge *merge, struct ring *rings, size_t ring_count,
                    uint64_t until_clock_ns, ring_visitor *visit, void *context)
{
    vector_reserve(&merge->heap, ring_count);
    struct ring_turn *heap = merge->heap.items;
    size_t count = 0;
    for (size_t i = 0; i < ring_count; i++) {
        heap[count].ring = &rings[i];
        count += find_turn(&heap[count], until_clock_ns);
    }
    for (size_t i = count / 2; i-- > 0;)
        sift_down(heap, count, i);

    while (count) {
        struct ring *ring = heap[0].ring;
        const struct bytes record = record_at(merge, ring, ring->tail);
        visit(context, ring, record);
        release_up_to(ring, ring->tail + record.size);
        if (!find_turn(&heap[0], until_clock_ns))
            heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
}
