/* Input: a whole file, in front of the checksums. Later passes must see what the first saw. */
#include "common/base/interner.h"
#include "common/format/reader.h"
#include "tests/fuzz/support/fuzz.h"

static uint64_t hash_pass(struct reader *reader)
{
    uint64_t hash = 0;
    for (struct record record; reader_next(reader, &record);)
        hash =
            hash_number(hash + record.type) + hash_bytes(record.payload.data, record.payload.size);
    return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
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
