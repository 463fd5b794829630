#include "record/heap/preload/marks.h"

#define MARK_BITS 2
#define REACHED 1
#define INDIRECT 2 /* only unreachable blocks point to it */
#define FEW 16
/* A larger block may have pages that were never touched, or that have been protected. */
#define DIRECT_READ_BYTES (64 * KIB)

static void sort_few(uint64_t *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        for (size_t at = i; at && items[at - 1] > items[at]; at--) {
            const uint64_t moved = items[at];
            items[at] = items[at - 1];
            items[at - 1] = moved;
        }
    }
}

/* Quicksort. The table's order is as good as random, and no two are equal. */
static void sort(uint64_t *items, size_t count)
{
    while (count > FEW) {
        const uint64_t pivot = items[count / 2];
        items[count / 2] = items[count - 1];
        size_t lower = 0;
        for (size_t i = 0; i < count - 1; i++) {
            const uint64_t item = items[i];
            items[i] = items[lower];
            items[lower] = item;
            lower += item < pivot;
        }
        items[count - 1] = items[lower];
        items[lower] = pivot;
        const size_t higher = count - lower - 1;
        sort(lower < higher ? items : items + lower + 1, MIN(lower, higher));
        items += lower < higher ? lower + 1 : 0;
        count = MAX(lower, higher);
    }
    sort_few(items, count);
}

static uintptr_t address_at(const struct block_marks *marks, size_t index)
{
    return marks->blocks[index] >> MARK_BITS;
}

static struct table_entry entry_at(const struct block_marks *marks, size_t index)
{
    const uintptr_t address = address_at(marks, index);
    return *shard_place(table_shard_of(&heap_process.blocks, address), address);
}

bool marks_init(struct block_marks *marks)
{
    const struct table_shard *shards = heap_process.blocks.shards;
    for (size_t i = 0; i < SHARD_COUNT; i++)
        marks->count += shards[i].count;
    marks->blocks = heap_map((marks->count + 1) * sizeof(*marks->blocks));
    marks->pending = heap_map((marks->count + 1) * sizeof(*marks->pending));
    if (!marks->blocks || !marks->pending || marks->count > UINT32_MAX)
        return false;
    size_t count = 0;
    for (const struct table_shard *shard = shards; shard < shards + SHARD_COUNT; shard++)
        for (size_t i = 0; i < shard->capacity; i++)
            if (shard->entries[i].key)
                marks->blocks[count++] = shard->entries[i].key << MARK_BITS;
    sort(marks->blocks, count);
    if (count) {
        marks->lowest = address_at(marks, 0);
        marks->highest = address_at(marks, count - 1) + entry_size(entry_at(marks, count - 1));
    }
    return true;
}

void marks_deinit(struct block_marks *marks)
{
    heap_unmap(marks->blocks, (marks->count + 1) * sizeof(*marks->blocks));
    heap_unmap(marks->pending, (marks->count + 1) * sizeof(*marks->pending));
}

/* How many blocks start at or before the address. */
static size_t rank_of(const struct block_marks *marks, uintptr_t address)
{
    size_t low = 0, high = marks->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (address_at(marks, middle) > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* What a found pointer does to a block that has no mark yet. */
struct marking {
    struct block_marks *marks;
    uint64_t mark;
    size_t from; /* the block being read, whose pointers to itself do not count; or SIZE_MAX */
};

static void set_mark(struct block_marks *marks, size_t index, uint64_t mark)
{
    if (marks->blocks[index] % (1 << MARK_BITS))
        return;
    marks->blocks[index] |= mark;
    marks->pending[marks->pending_count++] = (uint32_t)index;
}

/* glibc's lists of free chunks point at their headers, which overlap the block before. */
static bool is_chunk_header(uintptr_t place, uint64_t offset, uint64_t size)
{
    return address_span_holds(real.module, place) && offset % 16 == 0 && size - offset <= 8;
}

static void visit_words(void *context, const uint64_t *words, size_t count, uintptr_t place)
{
    const struct marking *marking = context;
    struct block_marks *marks = marking->marks;
    for (size_t i = 0; i < count; i++) {
        const uint64_t word = LOAD(words[i]);
        if (!marks->count || word - marks->lowest > marks->highest - marks->lowest)
            continue;
        const size_t index = rank_of(marks, word) - 1;
        if (marks->blocks[index] % (1 << MARK_BITS) || index == marking->from)
            continue;
        const uint64_t offset = word - address_at(marks, index);
        const uint64_t size = offset ? entry_size(entry_at(marks, index)) : 0;
        if (!offset || (offset < size && !is_chunk_header(place, offset, size)))
            set_mark(marks, index, marking->mark);
    }
}

void marks_add_words(struct block_marks *marks, const uint64_t *words, size_t count)
{
    visit_words(&(struct marking){marks, REACHED, SIZE_MAX}, words, count, 0);
}

void marks_add_range(struct block_marks *marks, uintptr_t start, uintptr_t end)
{
    struct marking marking = {marks, REACHED, SIZE_MAX};
    for (size_t i = rank_of(marks, start - 1); i < marks->count && address_at(marks, i) < end;
         i++) {
        const uintptr_t block = address_at(marks, i);
        if (block > start + 2 * sizeof(uint64_t)) /* or else only a header lies between */
            memory_map_read(&marks->map, start, block, visit_words, &marking);
        start = block + entry_size(entry_at(marks, i));
    }
    memory_map_read(&marks->map, start, end, visit_words, &marking);
}

void marks_add_allocated_by(struct block_marks *marks, struct address_span callers)
{
    const struct table_shard *shards = heap_process.blocks.shards;
    for (const struct table_shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
        for (size_t i = 0; i < shard->capacity; i++) {
            const struct table_entry entry = shard->entries[i];
            const struct ledger_site *site = entry.key ? entry_site(entry) : NULL;
            if (site && site->own_depth &&
                address_span_holds(callers, site->returns[site->own_depth - 1]))
                set_mark(marks, rank_of(marks, entry.key) - 1, REACHED);
        }
    }
}

static void look_into(struct marking *marking, size_t index)
{
    const struct memory_map *map = &marking->marks->map;
    const uintptr_t start = address_at(marking->marks, index);
    const size_t size = entry_size(entry_at(marking->marks, index));
    const struct memory_area *area = memory_map_from(map, start);
    if (size <= DIRECT_READ_BYTES && area && area->start <= start && start + size <= area->end)
        visit_words(marking, (const uint64_t *)start, size / sizeof(uint64_t), 0);
    else
        memory_map_read(map, start, start + size, visit_words, marking);
}

static void follow_pending(struct marking *marking)
{
    while (marking->marks->pending_count)
        look_into(marking, marking->marks->pending[--marking->marks->pending_count]);
}

/* Each unmarked block in turn claims all that it leads to, so that one of a ring stays direct. */
void marks_finish(struct block_marks *marks)
{
    follow_pending(&(struct marking){marks, REACHED, SIZE_MAX});
    for (size_t i = 0; i < marks->count; i++) {
        if (marks->blocks[i] % (1 << MARK_BITS))
            continue;
        struct marking marking = {marks, INDIRECT, i};
        look_into(&marking, i);
        follow_pending(&marking);
    }
    for (size_t i = 0; i < marks->count; i++) {
        if (marks->blocks[i] & REACHED)
            continue;
        const struct table_entry entry = entry_at(marks, i);
        struct ledger_site *site = entry_site(entry);
        site->unreachable_count++;
        site->unreachable_bytes += entry_size(entry);
        site->indirect_bytes += marks->blocks[i] & INDIRECT ? entry_size(entry) : 0;
    }
}
