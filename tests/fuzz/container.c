/* Input: a whole file, in front of the checksums. Later passes must see what the first saw. */
#include "common/base/interner.h"
#include "common/format/reader.h"
#include "common/format/sum_records.h"
#include "tests/fuzz/support/fuzz.h"

static uint64_t hash_pass(struct reader *reader)
{
    uint64_t hash = 0;
    for (struct record record; reader_next(reader, &record);)
        hash =
            hash_number(hash + record.type) + hash_bytes(record.payload.data, record.payload.size);
    return hash;
}

/* Whatever its checksum, as a hostile file would have the right one. */
static void follow_index(struct bytes file)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(reader_destroyp) struct reader *last = reader_create_last(file), *reader = NULL;
    struct record record;
    const struct index_record *index = last && reader_next(last, &record)
                                           ? schema_decode(&index_schema, record.payload, &arena)
                                           : NULL;
    if (!index || !fuzz_succeeded(reader_create(file, "input", &reader)))
        return;
    reader_rewind(reader, RECORD_BIT(RECORD_HEADER));
    reader_use_index(reader, index);
    hash_pass(reader);
    reader_rewind(reader, ALL_RECORDS);
    hash_pass(reader);
    REQUIRE(reader_segment(reader).size <= file.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    follow_index((struct bytes){data, size});
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    if (!fuzz_succeeded(reader_create((struct bytes){data, size}, "input", &reader)))
        return 0;
    while (reader) {
        const uint64_t first = hash_pass(reader);
        reader_rewind(reader, ALL_RECORDS);
        REQUIRE(hash_pass(reader) == first);
        struct reader *pass = reader_create_pass(reader, ALL_RECORDS, NULL);
        REQUIRE(hash_pass(pass) == first);
        reader_destroy(pass);
        REQUIRE(reader_damage(reader)->damaged_bytes <= reader_segment(reader).size);

        struct reader *next = NULL;
        fuzz_succeeded(reader_create_next(reader, "input", &next));
        reader_destroy(reader);
        reader = next;
    }
    return 0;
}
