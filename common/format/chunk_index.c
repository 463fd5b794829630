#include "common/format/chunk_index.h"

#include "common/base/cursor.h"
#include "common/format/reader.h"

#define LANES 4
#define STRIPE_BYTES (LANES * sizeof(uint64_t))
#define PREFETCH_BYTES (2 * KIB)       /* the CPU does not look past the end of a page by itself */
#define CHUNK_COUNT_LIMIT (256 * 1024) /* whose index fits into a record */

/* A change to either number always changes the result. */
static inline uint64_t mix(uint64_t state, uint64_t word)
{
    state ^= word;
    return (state << 29 | state >> 35) * UINT64_C(0x9e3779b97f4a7c15);
}

static void add_stripes(uint64_t lanes[LANES], const uint8_t *bytes, size_t size)
{
    uint64_t a = lanes[0], b = lanes[1], c = lanes[2], d = lanes[3];
    for (struct cursor cursor = cursor_over((struct bytes){bytes, size});
         cursor.left >= STRIPE_BYTES;) {
        __builtin_prefetch(cursor.next + MIN(cursor.left, PREFETCH_BYTES));
        a = mix(a, cursor_u64(&cursor));
        b = mix(b, cursor_u64(&cursor));
        c = mix(c, cursor_u64(&cursor));
        d = mix(d, cursor_u64(&cursor));
    }
    memcpy(lanes, (uint64_t[LANES]){a, b, c, d}, STRIPE_BYTES);
}

static uint64_t checksum(struct input_file file, size_t size)
{
    uint64_t lanes[LANES] = {1, 2, 3, 4};
    const size_t whole = size - size % STRIPE_BYTES;
    for (size_t offset = 0; offset < whole; offset += MIB) {
        input_file_release(&file, offset);
        add_stripes(lanes, file.bytes.data + offset, MIN(MIB, whole - offset));
    }
    uint8_t last[STRIPE_BYTES] = {0};
    memcpy(last, file.bytes.data + whole, size - whole);
    add_stripes(lanes, last, sizeof(last));
    uint64_t sum = size;
    for (size_t i = 0; i < LANES; i++)
        sum = mix(sum, lanes[i]);
    return sum;
}

const struct index_record *chunk_index_find(struct input_file file, struct arena *arena)
{
    CLEANUP(reader_destroyp) struct reader *reader = reader_create_last(file.bytes);
    struct record record;
    if (!reader || !reader_next(reader, &record) || record.type != RECORD_INDEX)
        return NULL;
    const struct index_record *index = schema_decode(&index_schema, record.payload, arena);
    const size_t size = reader_offset(reader);
    return index && !reader_next(reader, &record) && index->checksum == checksum(file, size) ? index
                                                                                             : NULL;
}

const struct index_record *chunk_index_make(struct input_file file, struct arena *arena)
{
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    AUTO_ERROR struct error *error = reader_create(file.bytes, "", &reader);
    if (error)
        return NULL;
    for (struct record record; reader_next(reader, &record);)
        input_file_release(&file, reader_offset(reader));
    struct index_record *index = ARENA_NEW(arena, struct index_record, 1);
    if (!reader_list_chunks(reader, arena, index) || index->chunks.count > CHUNK_COUNT_LIMIT)
        return NULL;
    file.released_bytes = 0;
    index->checksum = checksum(file, file.bytes.size);
    return index;
}
