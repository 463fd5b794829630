/* The text that krecord reads about targets and times. */
#include "tests/unit/support/unit.h"

#include "record/live/process.h"
#include "record/session/cpu_time.h"
#include "record/session/options.h"
#include "record/session/sampling.h"

TEST(a_process_name_may_imitate_the_fields_after_it)
{
    struct process_stat stat;
    assert_true(parse_process_stat(
        "812 (a) R 7 (\n) S 5 812 812 0 -1 4194308 9 9 9 9 100 20 3 4 20 0 16 0 55", &stat));
    assert_string_equal(stat.name, "a) R 7 (\n");
    assert_int_equal(stat.parent_pid, 5);
    assert_true(stat.is_exiting);
    assert_int_equal(stat.user_ticks, 103);
    assert_int_equal(stat.system_ticks, 24);
    assert_int_equal(stat.thread_count, 16);
    const char *const broken[] = {"", "1 (a)", ") S (", "1 (a) S 5 812"};
    for (size_t i = 0; i < ARRAY_COUNT(broken); i++)
        assert_false(parse_process_stat(broken[i], &stat));
}

TEST(a_key_counts_only_at_the_start_of_a_line)
{
    uint64_t number = 0;
    assert_true(parse_keyed_number("a_user_usec 1\nuser_usec 25\n", "user_usec", &number));
    assert_int_equal(number, 25);
    assert_false(parse_keyed_number("user_usec\n", "user_usec", &number));
    assert_false(parse_keyed_number("\n\n", "user_usec", &number));
}

TEST(busy_time_leaves_out_idling_and_other_cpus)
{
    const char *text = "cpu  11 22 33 44 55 66 77 88\ncpu0 1 2 3 4 5 6 7 8\n"
                       "cpu1 10 20 30 40 50 60 70 80\nintr 5\ncpu";
    assert_int_equal(parse_system_split(text, NULL, 10).user_ns, 330);
    assert_int_equal(parse_system_split(text, NULL, 10).unused_ns, 1870);
    uint32_t second = 1;
    assert_int_equal(parse_system_split(text, &(u32_vector){&second, 1, 1}, 10).system_ns, 1600);
}

TEST(a_time_of_day_is_the_next_one)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    tzset();
    const time_t noon = 1711796400; /* of 30 March 2024; that night the clocks went forward */
    time_t when = 0;
    assert_ok(parse_time_of_day("12:30:10", noon, &when));
    assert_int_equal(when - noon, 1810);
    assert_ok(parse_time_of_day("11:00", noon, &when));
    assert_int_equal(when - noon, 22 * 3600);
    assert_ok(parse_time_of_day("2024-03-30T13:00", noon, &when));
    assert_int_equal(when - noon, 3600);
    assert_error(parse_time_of_day("2024-03-30 11:00", noon, &when), "has passed");
    assert_error(parse_time_of_day("25:00", noon, &when), "not a time of day");
    assert_error(parse_time_of_day("12:30pm", noon, &when), "not a time of day");
}

TEST(stack_copies_follow_the_ring_and_the_rate)
{
    assert_int_equal(stack_copy_bytes(4 * MIB, 999), 65528);
    assert_int_equal(stack_copy_bytes(512 * KIB, 999), 32 * KIB);
    assert_int_equal(stack_copy_bytes(512 * KIB, 1), 32 * KIB);
    assert_int_equal(stack_copy_bytes(4 * MIB, 8000), 32 * KIB);
    assert_int_equal(stack_copy_bytes(64 * KIB, 100000), 4 * KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_name_may_imitate_the_fields_after_it),
        cmocka_unit_test(a_key_counts_only_at_the_start_of_a_line),
        cmocka_unit_test(busy_time_leaves_out_idling_and_other_cpus),
        cmocka_unit_test(a_time_of_day_is_the_next_one),
        cmocka_unit_test(stack_copies_follow_the_ring_and_the_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
