/* The parser of gperftools' profiles, on synthetic files. */
#include "common/base/buffer.h"
#include "common/import/gperftools/parser.h"
#include "tests/unit/support/unit.h"

#define AUTO_PROFILE CLEANUP(gperftools_profile_deinit)
#define PERIOD_WORD 3
#define FIRST_COUNT_WORD 5

static const char maps[] = "1000-2000 r--p 00000000 08:01 7    /bin/a program\n"
                           "2000-3000 r-xp 00001000 08:01 7    /bin/a program\n"
                           "not a mapping\n"
                           "2800-3800 r-xp 00000000 08:01 8    /overlapping\n"
                           "5000-6000 rwxp 00000000 00:00 0 \n";

static struct bytes make_file(struct buffer *file, size_t word_size)
{
    const uint64_t words[] = {0, 3, 0, 10000, 0, 5, 2, 0x2010, 0x2020, 7, 1, 0x5000, 0, 1, 0};
    for (size_t index = 0; index < ARRAY_COUNT(words); index++)
        buffer_append(file, &words[index], word_size);
    buffer_append_string(file, maps);
    return buffer_bytes(file);
}

TEST(reads_both_word_sizes)
{
    for (size_t word_size = 4; word_size <= 8; word_size += 4) {
        AUTO_BUFFER struct buffer file = {0};
        AUTO_PROFILE struct gperftools_profile profile = {0};
        assert_ok(gperftools_profile_parse(&profile, make_file(&file, word_size)));
        assert_true(profile.complete);
        assert_int_equal(profile.period_ns, 10 * NS_PER_MS);
        assert_int_equal(profile.sample_count, 12);
        assert_int_equal(profile.entries.count, 2);
        assert_int_equal(profile.addresses.items[profile.entries.items[1].first_address], 0x5000);
    }
}

TEST(keeps_only_sound_executable_mappings)
{
    AUTO_BUFFER struct buffer file = {0};
    AUTO_PROFILE struct gperftools_profile profile = {0};
    assert_ok(gperftools_profile_parse(&profile, make_file(&file, 8)));
    assert_int_equal(profile.mappings.count, 2);
    assert_string_equal(profile.mappings.items[0].path, "/bin/a program");
    assert_int_equal(profile.mappings.items[0].file_offset, 0x1000);
    assert_string_equal(profile.mappings.items[1].path, "");
    assert_int_equal(gperftools_mapping_at(&profile, 0x2fff), 0);
    assert_int_equal(gperftools_mapping_at(&profile, 0x5000), 1);
    assert_int_equal(gperftools_mapping_at(&profile, 0x3000), 2);
}

TEST(a_cut_file_gives_its_whole_entries)
{
    AUTO_BUFFER struct buffer file = {0};
    const struct bytes whole = make_file(&file, 8);
    for (size_t size = FIRST_COUNT_WORD * 8; size < whole.size; size++) {
        AUTO_PROFILE struct gperftools_profile profile = {0};
        assert_ok(gperftools_profile_parse(&profile, (struct bytes){whole.data, size}));
        assert_int_equal(profile.sample_count, size < 9 * 8 ? 0 : size < 12 * 8 ? 5 : 12);
        assert_int_equal(profile.complete, size >= 15 * 8);
    }
}

static void assert_refused(size_t word, uint64_t value, const char *message)
{
    AUTO_BUFFER struct buffer file = {0};
    AUTO_PROFILE struct gperftools_profile profile = {0};
    const struct bytes bytes = make_file(&file, 8);
    memcpy(file.data + word * 8, &value, 8);
    assert_error(gperftools_profile_parse(&profile, bytes), message);
}

TEST(refuses_nonsense)
{
    assert_refused(0, 1, "not a gperftools");
    assert_refused(PERIOD_WORD, 0, "sampling period");
    assert_refused(FIRST_COUNT_WORD, UINT64_MAX, "claims over");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_both_word_sizes),
        cmocka_unit_test(keeps_only_sound_executable_mappings),
        cmocka_unit_test(a_cut_file_gives_its_whole_entries),
        cmocka_unit_test(refuses_nonsense),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
