#include "common/base/cursor.h"
#include "common/base/interner.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "common/cli/options.h"
#include "common/cli/units.h"
#include "tests/unit/support/unit.h"

#include <errno.h>
#include <math.h>

TEST(id_map_agrees_with_an_array)
{
    uint32_t model[512] = {0};
    CLEANUP(id_map_deinit) struct id_map map = {0};
    uint64_t seed = 1;
    for (uint32_t step = 1; step < 100000; step++) {
        const uint64_t key = random_next(&seed) % ARRAY_COUNT(model);
        assert_int_equal(id_map_get(&map, key << 20), model[key]);
        model[key] = random_next(&seed) % 2 ? step : 0;
        if (model[key])
            id_map_set(&map, key << 20, step);
        else
            id_map_remove(&map, key << 20);
    }
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_COUNT(model); i++)
        count += model[i] != 0;
    assert_int_equal(map.count, count);
}

TEST(interner_numbers_keys_in_order)
{
    CLEANUP(interner_deinit) struct interner interner = {0};
    for (uint32_t round = 0; round < 2; round++)
        for (uint32_t i = 0; i < 5000; i++)
            assert_int_equal(interner_add(&interner, &i, sizeof(i)), i + 1);
    assert_int_equal(interner_find(&interner, "absent", 6), 0);
    assert_ptr_equal(interner_string(&interner, "same"), interner_string(&interner, "same"));
}

TEST(varints_round_trip_and_stop_at_the_end)
{
    static const int64_t numbers[] = {0, 1, -1, 127, 128, -65, INT64_MAX, INT64_MIN};
    AUTO_BUFFER struct buffer buffer = {0};
    for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
        buffer_append_signed(&buffer, numbers[i]);
    struct cursor cursor = cursor_over(buffer_bytes(&buffer));
    for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
        assert_int_equal(cursor_signed(&cursor), numbers[i]);
    assert_false(cursor.failed);
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_true(cursor.failed);
}

TEST(printable_text_is_valid_and_inert)
{
    AUTO_BUFFER struct buffer text = {0};
    text_append_printable(&text, "a\n\033[0m\xc2\x9b\xe4\xb8|\xed\xa0\x80|中");
    assert_string_equal(buffer_string(&text), "a\\n\\x1b[0m\\x9b��|���|中");
    assert_int_equal(text_width("中文x"), 5);
    text.size = 0;
    text_append_start(&text, "中文字", 4);
    text_append_end(&text, "/usr/lib", 4);
    assert_string_equal(buffer_string(&text), "中……lib");
}

TEST(durations_and_sizes_parse)
{
    uint64_t value = 0;
    assert_ok(parse_duration("30", &value));
    assert_int_equal(value, 30 * NS_PER_S);
    assert_ok(parse_duration("1.5S", &value));
    assert_int_equal(value, 1500 * NS_PER_MS);
    assert_ok(parse_duration("710us", &value));
    assert_int_equal(value, 710000);
    assert_ok(parse_size("1gib", &value));
    assert_int_equal(value, GIB);
    assert_error(parse_duration("-1", &value), "not a duration");
    assert_error(parse_duration("1e3", &value), "not a duration");
    assert_error(parse_size("99999999999T", &value), "not a size");
    assert_string_equal(format_duration(999600).text, "1.00 ms");
    assert_string_equal(format_count(1234567).text, "1,234,567");
    assert_string_equal(format_count(0).text, "0");
    assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(format_counted(1, "samples").text, "1 sample");
    assert_string_equal(format_counted(1, "processes").text, "1 process");
    assert_string_equal(format_counted(1, "pauses").text, "1 pause");
    assert_string_equal(format_counted(0, "waits").text, "0 waits");
    assert_string_equal(format_counted(1001, "processes").text, "1,001 processes");
}

static void assert_like_printf(double value)
{
    for (uint32_t decimals = 0; decimals <= 2; decimals++) {
        AUTO_FREE char *wanted = string_format("%.*f ms", (int)decimals, value);
        assert_string_equal(format_fixed(value, decimals, " ms").text, wanted);
    }
}

/* Thousandths meet every tie, both those that a double holds and those that it just misses. */
TEST(fixed_numbers_round_as_printf_does)
{
    for (uint32_t thousandths = 0; thousandths < 12000; thousandths += 5) {
        assert_like_printf(thousandths / 1000.0);
        assert_like_printf(nextafter(thousandths / 1000.0, 0));
        assert_like_printf(nextafter(thousandths / 1000.0, INFINITY));
    }
    assert_like_printf(999.995);
    assert_like_printf(nextafter(FIXED_LIMIT, 0));
}

struct values {
    bool flag;
    uint64_t count;
    uint32_t choice;
};

static struct error *parse(struct values *values, char *const *words)
{
    static const struct option_spec specs[] = {
        {"flag", 'f', OPTION_FLAG, offsetof(struct values, flag), NULL, ""},
        {"count", 'c', OPTION_COUNT, offsetof(struct values, count), "N", ""},
        {"mode", 0, OPTION_CHOICE, offsetof(struct values, choice), "slow|fast", "", "fast"},
        {0},
    };
    struct command_line line = {&(struct option_group){NULL, specs, values}, 1};
    struct error *error = options_parse(&line, words);
    vector_deinit(&line.operands);
    return error;
}

TEST(options_parse_and_suggest)
{
    struct values values = {0};
    assert_ok(parse(&values, (char *[]){"-fc7", "--mode", "slow", NULL}));
    assert_true(values.flag && values.count == 7 && values.choice == 1);
    assert_error(parse(&values, (char *[]){"--cuont=1", NULL}), "Did you mean --count?");
    assert_error(parse(&values, (char *[]){"--mode=fsat", NULL}), "Did you mean 'fast'?");
    assert_error(parse(&values, (char *[]){"--count", NULL}), "needs a value");
    assert_error(parse(&values, (char *[]){"--flag=1", NULL}), "takes no value");
}

TEST(subprocess_runs_times_out_and_is_missed)
{
    CLEANUP(subprocess_deinit)
    struct subprocess cat = {(const char *[]){"cat", NULL}, {(const uint8_t *)"in", 2}};
    assert_ok(subprocess_run(&cat));
    assert_string_equal(buffer_string(&cat.output), "in");
    CLEANUP(subprocess_deinit)
    struct subprocess slow = {(const char *[]){"sleep", "100", NULL}, .timeout_ns = NS_PER_MS};
    assert_error(subprocess_run(&slow), "did not finish");
    struct subprocess absent = {(const char *[]){"no-such-program-here", NULL}};
    AUTO_ERROR struct error *error = subprocess_run(&absent);
    assert_int_equal(error ? error->system_code : 0, ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(id_map_agrees_with_an_array),
        cmocka_unit_test(interner_numbers_keys_in_order),
        cmocka_unit_test(varints_round_trip_and_stop_at_the_end),
        cmocka_unit_test(printable_text_is_valid_and_inert),
        cmocka_unit_test(durations_and_sizes_parse),
        cmocka_unit_test(fixed_numbers_round_as_printf_does),
        cmocka_unit_test(options_parse_and_suggest),
        cmocka_unit_test(subprocess_runs_times_out_and_is_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
