/* Properties of the file, on synthetic recordings. */
#include "common/base/file.h"
#include "common/format/reader.h"
#include "common/format/records.h"
#include "common/format/source_hash.h"
#include "tests/unit/support/synthetic.h"
#include "tests/unit/support/unit.h"

struct reading {
    VECTOR(struct sample) samples;
    struct reader_damage damage;
};

static struct reading read_samples(struct bytes file)
{
    struct reading reading = {0};
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    AUTO_ERROR struct error *error = reader_create(file, "test", &reader);
    if (error)
        return reading;
    reader_rewind(reader, RECORD_BIT(RECORD_SAMPLES));
    for (struct record record; reader_next(reader, &record);)
        for (struct sample_reader batch = sample_reader_over(record.payload);
             sample_reader_next(&batch);)
            vector_push(&reading.samples, batch.sample);
    reading.damage = *reader_damage(reader);
    return reading;
}

static void assert_samples_equal(const struct sample *a, const struct sample *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_memory_equal(&a[i], &b[i], offsetof(struct sample, stitched) + 1);
}

static struct buffer make_file(struct synthetic *recording, uint64_t seed, size_t samples,
                               size_t per_chunk)
{
    struct buffer file = {0};
    synthetic_init(recording, (struct synthetic_plan){seed, samples, per_chunk, 1001001});
    assert_ok(file_read(recording->path, GIB, &file));
    return file;
}

TEST(write_then_read_is_the_identity)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        AUTO_SYNTHETIC struct synthetic recording;
        /* The largest makes the writer end chunks by itself. */
        AUTO_BUFFER struct buffer file = make_file(&recording, seed << 32, 3 << (3 * seed), 100000);
        AUTO_VECTOR struct reading reading = read_samples(buffer_bytes(&file));
        assert_int_equal(reading.samples.count, recording.samples.count);
        assert_samples_equal(reading.samples.items, recording.samples.items, reading.samples.count);
        assert_false(reading.damage.cut || reading.damage.damaged_places);
    }
}

TEST(a_file_cut_anywhere_gives_every_whole_chunk)
{
    AUTO_SYNTHETIC struct synthetic recording;
    AUTO_BUFFER struct buffer file = make_file(&recording, 7, 100, 20);
    size_t whole = 0;
    for (size_t size = 0; size <= file.size; size++) {
        whole += whole < recording.chunk_ends.count && recording.chunk_ends.items[whole] == size;
        AUTO_FREE char *exact = string_copy_bytes(file.data, size);
        AUTO_VECTOR struct reading reading = read_samples((struct bytes){(uint8_t *)exact, size});
        assert_int_equal(reading.samples.count,
                         whole ? recording.samples_by_chunk_end.items[whole - 1] : 0);
        assert_samples_equal(reading.samples.items, recording.samples.items, reading.samples.count);
        assert_int_equal(reading.damage.damaged_places, 0);
    }
}

TEST(a_damaged_byte_costs_at_most_its_own_chunk)
{
    AUTO_SYNTHETIC struct synthetic recording;
    AUTO_BUFFER struct buffer file = make_file(&recording, 8, 60, 20);
    for (size_t at = recording.chunk_ends.items[1]; at < recording.chunk_ends.items[2]; at++) {
        file.data[at] ^= 0x55;
        AUTO_VECTOR struct reading reading = read_samples(buffer_bytes(&file));
        file.data[at] ^= 0x55;
        if (reading.samples.count == 60) { /* another spelling of the same bytes */
            assert_samples_equal(reading.samples.items, recording.samples.items, 60);
            continue;
        }
        assert_int_equal(reading.damage.damaged_places, 1);
        assert_int_equal(reading.samples.count, 40);
        assert_samples_equal(reading.samples.items + 20, recording.samples.items + 40, 20);
    }
}

TEST(records_may_grow_and_shrink_between_versions)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_BUFFER struct buffer payload = {0};
    const struct status_record written = {
        5, NOT_MEASURED, 0, .totals = {&(struct event_total){1, UINT64_MAX, 3, 4}, 1}};
    schema_encode(&status_schema, &written, &payload);
    buffer_append_string(&payload, "fields of a later version");
    const struct status_record *read =
        schema_decode(&status_schema, buffer_bytes(&payload), &arena);
    assert_true(read->cpu_time_ns == NOT_MEASURED && read->user_time_ns == 0);
    assert_true(read->totals.count == 1 && read->totals.items[0].count == UINT64_MAX);

    read = schema_decode(&status_schema, (struct bytes){payload.data, 1}, &arena);
    assert_true(read->time_ns == 5 && read->user_time_ns == NOT_MEASURED && !read->totals.count);
    assert_null(
        schema_decode(&note_schema, (struct bytes){(const uint8_t *)"\x09short", 6}, &arena));
}

TEST(source_hash_ignores_how_windows_saves)
{
    uint8_t hashes[3][SOURCE_HASH_BYTES];
    source_hash((struct bytes){(const uint8_t *)"a\nb\n", 4}, hashes[0]);
    source_hash((struct bytes){(const uint8_t *)"\357\273\277a\r\nb\r\n", 9}, hashes[1]);
    source_hash((struct bytes){(const uint8_t *)"abc", 3}, hashes[2]);
    assert_memory_equal(hashes[0], hashes[1], SOURCE_HASH_BYTES);
    assert_memory_equal(hashes[2], "\xa9\x99\x3e\x36\x47\x06\x81\x6a", 8); /* FIPS 180's example */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(write_then_read_is_the_identity),
        cmocka_unit_test(a_file_cut_anywhere_gives_every_whole_chunk),
        cmocka_unit_test(a_damaged_byte_costs_at_most_its_own_chunk),
        cmocka_unit_test(records_may_grow_and_shrink_between_versions),
        cmocka_unit_test(source_hash_ignores_how_windows_saves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
