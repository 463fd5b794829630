#include "common/format/reader.h"

#include "common/base/cursor.h"
#include "common/format/sum_records.h"

#include <lz4.h>
#include <lz4frame.h>

#define LZ4_MAGIC "\x04\x22\x4d\x18"
#define LZ4_MAGIC_BYTES 4
#define LZ4_HEADER_BYTES 15 /* with a content size, which ours always have */
#define LZ4_BEST_RATIO 256
#define LAST_CHUNK_ATTEMPTS 4 /* its magic number may turn up inside it, too */
#define UNSURVEYED_RATIO 16   /* to the file, of the tables that an index lets past their limits */

#define RECORD_BITS(first, last) (RECORD_BIT((last) + 1) - RECORD_BIT(first))

/*
 * What readers keep in memory. It may unpack to so many bytes, and so many more for each byte of
 * the file. Real names and lines pack about fourfold; deep recursion and source can reach lz4's
 * best.
 */
static const struct table_limit {
    const char *what;
    record_types types;
    uint64_t base_bytes;
    uint64_t bytes_per_file_byte;
} table_limits[] = {
    {"stacks", RECORD_BIT(RECORD_STACKS) | RECORD_BIT(RECORD_SUMMED_STACKS), GIB, 0},
    {"source text", RECORD_BIT(RECORD_SOURCE_TEXT), 256 * MIB, 0},
    {"frames, names, lines and code",
     RECORD_BIT(RECORD_FRAMES) | RECORD_BIT(RECORD_SUMMED_FRAMES) |
         RECORD_BITS(RECORD_FUNCTION, RECORD_SOURCE_FILE) |
         RECORD_BITS(RECORD_MODULE_SYMBOLS, RECORD_CODE),
     16 * MIB, 64},
};
#define TABLE_COUNT ARRAY_COUNT(table_limits)

struct chunk {
    size_t offset;
    size_t content_bytes;
    record_types types;
};

struct reader {
    struct bytes file;
    size_t start, end;           /* of the segment. It ends with the file until another is met */
    VECTOR(struct chunk) chunks; /* the sound ones found so far */
    bool borrows_chunks;
    size_t scanned_bytes;
    struct reader_damage damage;
    record_types types;
    uint64_t sample_bytes;
    uint64_t table_bytes[TABLE_COUNT];
    const struct table_limit *exceeded;
    uint64_t attempted_bytes;           /* what the scan has set out to decompress */
    LIST(struct indexed_chunk) indexed; /* those that the scan has yet to reach */
    uint64_t unsurveyed_bytes;

    record_types wanted;
    record_types wanted_here; /* of those that the current chunk is known to hold */
    size_t next_chunk;
    atomic_size_t *turns;  /* or NULL */
    struct cursor records; /* what is left of the current chunk */
    struct buffer content;
    LZ4F_dctx *lz4;
};

enum chunk_state {
    CHUNK_SOUND,
    CHUNK_CUT,
    CHUNK_DAMAGED
};

static bool starts_with(struct bytes file, const char *prefix, size_t size)
{
    return file.size >= size && memcmp(file.data, prefix, size) == 0;
}

static struct error *check_preamble(struct bytes file, const char *name)
{
    if (file.size == 0)
        return error_failed("%s is empty. Record again with krecord", name);
    if (!starts_with(file, PREAMBLE_SIGNATURE, MIN(file.size, PREAMBLE_SIGNATURE_BYTES)))
        return error_failed("%s is not a recording. Name a file that krecord wrote", name);

    struct cursor cursor = cursor_over(file);
    cursor_bytes(&cursor, PREAMBLE_SIGNATURE_BYTES);
    const uint32_t version = cursor_u32(&cursor);
    if (cursor.failed)
        return error_failed("%s is cut short before its first record. Copy it again", name);
    if (version > FORMAT_VERSION)
        return error_failed("%s has format version %u, and this program reads up to %u. Install a "
                            "newer release",
                            name, version, FORMAT_VERSION);
    return NULL;
}

struct error *reader_create(struct bytes file, const char *name, struct reader **reader)
{
    TRY(check_preamble(file, name));
    *reader = NEW(struct reader);
    **reader = (struct reader){
        .file = file, .end = file.size, .scanned_bytes = PREAMBLE_BYTES, .wanted = ALL_RECORDS};
    return NULL;
}

static struct bytes file_from(const struct reader *reader, size_t offset)
{
    return (struct bytes){reader->file.data + offset, reader->file.size - offset};
}

static bool has_preamble_at(const struct reader *reader, size_t offset)
{
    return reader->file.size - offset >= PREAMBLE_BYTES &&
           starts_with(file_from(reader, offset), PREAMBLE_SIGNATURE, PREAMBLE_SIGNATURE_BYTES);
}

struct error *reader_create_next(const struct reader *reader, const char *name,
                                 struct reader **next)
{
    const size_t start = reader->end;
    *next = NULL;
    if (start == reader->file.size)
        return NULL;
    const bool has_preamble = has_preamble_at(reader, start);
    if (has_preamble)
        TRY(check_preamble(file_from(reader, start), name));
    *next = NEW(struct reader);
    **next = (struct reader){.file = reader->file,
                             .start = start,
                             .end = reader->file.size,
                             .scanned_bytes = start + (has_preamble ? PREAMBLE_BYTES : 0),
                             .attempted_bytes = reader->attempted_bytes,
                             .wanted = ALL_RECORDS};
    memcpy((*next)->table_bytes, reader->table_bytes, sizeof(reader->table_bytes));
    return NULL;
}

struct reader *reader_create_pass(const struct reader *reader, record_types wanted,
                                  atomic_size_t *turns)
{
    struct reader *pass = NEW(struct reader);
    *pass = (struct reader){.file = reader->file,
                            .start = reader->start,
                            .end = reader->scanned_bytes,
                            .chunks = reader->chunks,
                            .borrows_chunks = true,
                            .scanned_bytes = reader->scanned_bytes,
                            .wanted = wanted,
                            .turns = turns};
    return pass;
}

static void release_buffers(struct reader *reader)
{
    LZ4F_freeDecompressionContext(TAKE(reader->lz4));
    buffer_deinit(&reader->content);
}

void reader_destroy(struct reader *reader)
{
    if (!reader)
        return;
    release_buffers(reader);
    if (!reader->borrows_chunks)
        vector_deinit(&reader->chunks);
    free(reader);
}

/* Decompresses the chunk at *offset into `content`, and steps over it if it is sound. */
static enum chunk_state decompress(struct reader *reader, size_t *offset, size_t end)
{
    if (!reader->lz4 && LZ4F_isError(LZ4F_createDecompressionContext(&reader->lz4, LZ4F_VERSION)))
        out_of_memory(KIB);
    LZ4F_resetDecompressionContext(reader->lz4);
    const uint8_t *start = reader->file.data + *offset;
    const size_t available = end - *offset;
    if (memcmp(start, LZ4_MAGIC, MIN(available, LZ4_MAGIC_BYTES)) != 0)
        return CHUNK_DAMAGED;
    if (available < LZ4_HEADER_BYTES)
        return CHUNK_CUT;

    LZ4F_frameInfo_t info;
    size_t header_bytes = available;
    if (LZ4F_isError(LZ4F_getFrameInfo(reader->lz4, &info, start, &header_bytes)) ||
        !info.contentChecksumFlag || !info.contentSize || info.contentSize > CHUNK_LIMIT_BYTES)
        return CHUNK_DAMAGED;
    if (info.contentSize / LZ4_BEST_RATIO > available)
        return CHUNK_CUT;
    /* Only false starts that lie inside one another can add up to more than the file could hold. */
    if (*offset >= reader->scanned_bytes) {
        if (reader->attempted_bytes / LZ4_BEST_RATIO > 2 * reader->file.size)
            return CHUNK_DAMAGED;
        reader->attempted_bytes += info.contentSize;
    }

    LZ4F_decompressOptions_t options = {.stableDst = 1};
#if LZ4_VERSION_NUMBER >= 10904
    options.skipChecksums = *offset < reader->scanned_bytes; /* the scan has checked it */
#endif
    reader->content.size = 0;
    size_t produced = info.contentSize;
    size_t consumed = available - header_bytes;
    const size_t still_wanted =
        LZ4F_decompress(reader->lz4, buffer_reserve(&reader->content, produced), &produced,
                        start + header_bytes, &consumed, &options);
    if (still_wanted) {
        /* A reset does not clear all that a frame left half done. */
        LZ4F_freeDecompressionContext(TAKE(reader->lz4));
        const bool ran_out = !LZ4F_isError(still_wanted) && header_bytes + consumed == available;
        return ran_out ? CHUNK_CUT : CHUNK_DAMAGED;
    }
    reader->content.size = produced;
    *offset += header_bytes + consumed;
    return CHUNK_SOUND;
}

/* False at the end. A type beyond ours comes out as 0, which no record has. */
static bool next_record(struct cursor *records, struct record *record)
{
    if (!records->left)
        return false;
    const uint64_t type = cursor_varint(records);
    record->type = type < RECORD_TYPE_LIMIT ? (uint32_t)type : 0;
    record->payload = cursor_counted(records);
    return !records->failed;
}

static uint64_t allowed_bytes(const struct reader *reader, const struct table_limit *limit)
{
    return limit->base_bytes + limit->bytes_per_file_byte * reader->file.size;
}

/* Lists the types in `content`, and charges each record to its table. */
static bool survey(struct reader *reader, record_types *types)
{
    uint32_t bytes_of_type[RECORD_TYPE_LIMIT] = {0};
    struct cursor records = cursor_over(buffer_bytes(&reader->content));
    for (struct record record; next_record(&records, &record);)
        bytes_of_type[record.type] += (uint32_t)record.payload.size + 2; /* its type and length */
    if (records.failed)
        return false;
    reader->sample_bytes += bytes_of_type[RECORD_SAMPLES];
    for (uint32_t type = 0; type < RECORD_TYPE_LIMIT; type++) {
        if (!bytes_of_type[type])
            continue;
        *types |= RECORD_BIT(type);
        for (size_t i = 0; i < TABLE_COUNT; i++) {
            if (table_limits[i].types & RECORD_BIT(type))
                reader->table_bytes[i] += bytes_of_type[type];
            if (reader->table_bytes[i] > allowed_bytes(reader, &table_limits[i]))
                reader->exceeded = &table_limits[i];
        }
    }
    return true;
}

/* The next place that looks like a chunk or a segment. Their magic numbers end alike. */
static size_t find_start(const struct reader *reader, size_t offset)
{
    const struct bytes file = reader->file;
    const size_t half = LZ4_MAGIC_BYTES / 2;
    for (; file.size - offset >= LZ4_MAGIC_BYTES; offset++) {
        const uint8_t *ending =
            memmem(file.data + offset + half, file.size - offset - half, &LZ4_MAGIC[half], half);
        if (!ending)
            break;
        offset = (size_t)(ending - file.data) - half;
        if (starts_with(file_from(reader, offset), LZ4_MAGIC, LZ4_MAGIC_BYTES) ||
            has_preamble_at(reader, offset))
            return offset;
    }
    return file.size;
}

static void skip_damage(struct reader *reader, size_t offset, enum chunk_state state, bool adjacent)
{
    const size_t next = find_start(reader, offset + 1);
    if (has_preamble_at(reader, next)) /* which a cut chunk would have run into */
        state = decompress(reader, &(size_t){offset}, next);
    reader->scanned_bytes = next;
    struct reader_damage *damage = &reader->damage;
    if (state == CHUNK_CUT && (next == reader->file.size || has_preamble_at(reader, next))) {
        damage->cut = true;
        return;
    }
    if (!damage->damaged_places)
        damage->first_damage_offset = offset;
    damage->damaged_places += !adjacent || !damage->damaged_places;
    damage->damaged_bytes += reader->scanned_bytes - offset;
}

/* With its preamble damaged, a segment must still not be read with the ids of the one before. */
static bool is_of_next_segment(const struct reader *reader, struct chunk chunk)
{
    return (reader->types & RECORD_BIT(RECORD_END)) ||
           (reader->types & chunk.types & RECORD_BIT(RECORD_HEADER));
}

/* Takes the index's word for the next chunk, unless the pass needs what is in it. */
static bool step_over_indexed(struct reader *reader)
{
    if (!reader->indexed.count)
        return false;
    const struct indexed_chunk *entry = reader->indexed.items++;
    reader->indexed.count--;
    struct chunk chunk = {reader->scanned_bytes, entry->content_bytes};
    VECTOR_EACH (type, &entry->types)
        chunk.types |= RECORD_BIT(*type < RECORD_TYPE_LIMIT ? *type : 0);
    const bool has_samples_alone = chunk.types == RECORD_BIT(RECORD_SAMPLES);
    const uint64_t unsurveyed_bytes =
        reader->unsurveyed_bytes + (has_samples_alone ? 0 : chunk.content_bytes);
    if ((chunk.types & reader->wanted) || unsurveyed_bytes / UNSURVEYED_RATIO > reader->file.size ||
        entry->size_bytes < LZ4_HEADER_BYTES || entry->size_bytes > reader->end - chunk.offset)
        return false;
    reader->unsurveyed_bytes = unsurveyed_bytes;
    reader->sample_bytes += has_samples_alone ? chunk.content_bytes : 0;
    reader->scanned_bytes += entry->size_bytes;
    reader->types |= chunk.types;
    vector_push(&reader->chunks, chunk);
    return true;
}

/* Finds one more sound chunk, and leaves it in `content`. */
static bool scan(struct reader *reader)
{
    while (step_over_indexed(reader))
        continue;
    for (bool after_damage = false; reader->scanned_bytes < reader->end && !reader->exceeded;
         after_damage = true) {
        struct chunk chunk = {.offset = reader->scanned_bytes};
        if (has_preamble_at(reader, chunk.offset)) {
            reader->end = chunk.offset;
            break;
        }
        const enum chunk_state state = decompress(reader, &reader->scanned_bytes, reader->end);
        if (state == CHUNK_SOUND && survey(reader, &chunk.types)) {
            if (reader->exceeded)
                break;
            if (after_damage && is_of_next_segment(reader, chunk)) {
                reader->end = reader->scanned_bytes = chunk.offset;
                break;
            }
            chunk.content_bytes = reader->content.size;
            vector_push(&reader->chunks, chunk);
            reader->types |= chunk.types;
            return true;
        }
        skip_damage(reader, chunk.offset, state, after_damage);
    }
    return false;
}

static bool load_next_chunk(struct reader *reader)
{
    for (;;) {
        if (reader->turns)
            reader->next_chunk = atomic_fetch_add(reader->turns, 1);
        if (reader->next_chunk >= reader->chunks.count)
            break;
        struct chunk chunk = reader->chunks.items[reader->next_chunk++];
        reader->wanted_here = chunk.types & reader->wanted;
        if (reader->wanted_here && decompress(reader, &chunk.offset, reader->end) == CHUNK_SOUND &&
            reader->content.size == chunk.content_bytes)
            return true;
    }
    const bool found = scan(reader);
    reader->next_chunk = reader->chunks.count;
    reader->wanted_here = reader->wanted;
    if (!found)
        reader->indexed.count = 0;
    return found;
}

struct reader *reader_create_last(struct bytes file)
{
    CLEANUP(reader_destroyp) struct reader *reader = NEW(struct reader);
    *reader = (struct reader){.file = file, .end = file.size, .wanted = ALL_RECORDS};
    const uint8_t *lowest = file.data + file.size - MIN(file.size, CHUNK_LIMIT_BYTES / 4);
    const uint8_t *at = file.data + file.size;
    for (uint32_t attempts = 0; attempts < LAST_CHUNK_ATTEMPTS &&
                                (at = memrchr(lowest, *LZ4_MAGIC, (size_t)(at - lowest)));) {
        size_t offset = reader->start = (size_t)(at - file.data);
        if (!starts_with(file_from(reader, offset), LZ4_MAGIC, LZ4_MAGIC_BYTES))
            continue;
        attempts++;
        if (decompress(reader, &offset, file.size) != CHUNK_SOUND)
            continue;
        reader->scanned_bytes = reader->start;
        return offset == file.size ? TAKE(reader) : NULL;
    }
    return NULL;
}

void reader_use_index(struct reader *reader, const struct index_record *index)
{
    reader->indexed.items = index->chunks.items;
    reader->indexed.count = index->chunks.count;
}

bool reader_list_chunks(const struct reader *reader, struct arena *arena,
                        struct index_record *index)
{
    const size_t count = reader->chunks.count;
    struct indexed_chunk *entries = ARENA_NEW(arena, struct indexed_chunk, count);
    for (size_t i = 0; i < count; i++) {
        const struct chunk *chunk = &reader->chunks.items[i];
        uint32_t types[RECORD_TYPE_LIMIT], type_count = 0;
        for (uint32_t type = 0; type < RECORD_TYPE_LIMIT; type++)
            if (chunk->types & RECORD_BIT(type))
                types[type_count++] = type;
        entries[i] = (struct indexed_chunk){
            (uint32_t)((i + 1 < count ? chunk[1].offset : reader->end) - chunk->offset),
            (uint32_t)chunk->content_bytes,
            {arena_copy(arena, types, type_count * sizeof(*types)), type_count}};
    }
    index->chunks.items = entries;
    index->chunks.count = count;
    return reader_segment(reader).size == reader->file.size && !reader->exceeded &&
           !reader->damage.damaged_places && !reader->damage.cut;
}

void reader_rewind(struct reader *reader, record_types wanted)
{
    reader->wanted = wanted;
    reader->next_chunk = 0;
    reader->records = (struct cursor){0};
}

bool reader_next(struct reader *reader, struct record *record)
{
    for (;;) {
        while (next_record(&reader->records, record))
            if (record->type && (RECORD_BIT(record->type) & reader->wanted_here))
                return true;
        if (!load_next_chunk(reader)) {
            release_buffers(reader);
            return false;
        }
        reader->records = cursor_over(buffer_bytes(&reader->content));
    }
}

struct error *reader_check_limits(const struct reader *reader, const char *name)
{
    const struct table_limit *limit = reader->exceeded;
    if (!limit)
        return NULL;
    return error_failed("%s unpacks to more than the limit of %zu MiB of %s. Record again, for a "
                        "shorter time or with --embed names",
                        name, (size_t)(allowed_bytes(reader, limit) / MIB), limit->what);
}

const struct reader_damage *reader_damage(const struct reader *reader)
{
    return &reader->damage;
}

record_types reader_types(const struct reader *reader)
{
    return reader->types;
}

uint64_t reader_sample_bytes(const struct reader *reader)
{
    return reader->sample_bytes;
}

struct bytes reader_segment(const struct reader *reader)
{
    return (struct bytes){reader->file.data + reader->start, reader->end - reader->start};
}

size_t reader_offset(const struct reader *reader)
{
    return reader->next_chunk ? reader->chunks.items[reader->next_chunk - 1].offset : 0;
}
