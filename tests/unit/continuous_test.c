/* The names of a long recording's files, when triggers fire, and what becomes of a slow hook. */
#include "tests/unit/support/unit.h"

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/format/container.h"
#include "common/format/series_name.h"
#include "record/continuous/flight.h"
#include "record/continuous/hook.h"
#include "record/continuous/triggers.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define TICK_NS (100 * NS_PER_MS)
#define DAY_NS (86400 * NS_PER_S)

TEST(a_name_says_host_time_and_target_and_reads_back)
{
    struct series_name name = series_name_of("db-1.example", "^../maria db-20300101T000000.000Z-$"),
                       read;
    name.start_unix_ns = 1924869900012345678;
    AUTO_FREE char *open = series_name_format(&name);
    assert_string_equal(open,
                        "db-1.example-20301230T140500.012Z-mariadb-20300101T000000.000Z-.part");
    assert_true(series_name_parse(open, &read));
    assert_int_equal(read.length_s, 0);

    const uint64_t length_ns = 60 * NS_PER_S + 499999999;
    series_name_set_length(&name, length_ns);
    AUTO_FREE char *finished = series_name_format(&name);
    assert_true(series_name_parse(finished, &read));
    assert_string_equal(read.host, name.host);
    assert_string_equal(read.label, name.label);
    assert_int_equal(read.start_unix_ns, 1924869900012000000);
    assert_int_equal(read.length_s, 60);
    assert_true(series_name_latest_ns(&read) > name.start_unix_ns + length_ns);
}

TEST(a_name_that_is_only_like_ours_is_not_ours)
{
    static const char *const names[] = {"",
                                        "-",
                                        "krecord.data",
                                        "h-20301230T140500.012Z-60s-x.data.old",
                                        "h-20301230T140500.012Z-x.data",
                                        "h-20301230T140500.012Z-0s-x.data",
                                        "h-20301230T140500.012Z-060s-x.data",
                                        "h-20300231T140500.012Z-60s-x.data",
                                        "h-20301230T140500Z-60s-x.data",
                                        "-20301230T140500.012Z-60s-x.data",
                                        "h-20301230T140500.012Z-60s-x (1).data",
                                        "h-99991230T140500.012Z-60s-x.data",
                                        "h-20301230T140500.012Z-99999999999999999999s-x.data"};
    struct series_name name;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        assert_false(series_name_parse(names[i], &name));
}

static const struct trigger_option options[TRIGGER_KIND_COUNT] = {
    [TRIGGER_CPU] = {"cpu", 80}, [TRIGGER_EXIT] = {"exit"}};

/* The CPU is busy for all but one tick in so many. */
static uint32_t files_in_a_day(uint64_t ticks)
{
    struct triggers triggers = {options};
    uint32_t count = 0;
    for (uint64_t tick = 1; tick < DAY_NS / TICK_NS; tick++) {
        triggers_observe(&triggers, TRIGGER_CPU, tick % ticks ? 81 : 80, tick * TICK_NS);
        triggers_observe(&triggers, TRIGGER_RSS, 1e12, tick * TICK_NS);
        count += triggers_take(&triggers, tick * TICK_NS) != NULL;
    }
    return count;
}

TEST(a_condition_fires_once_while_it_lasts_and_ever_more_rarely_while_it_flaps)
{
    assert_int_equal(files_in_a_day(1), 0);
    assert_int_equal(files_in_a_day(UINT64_MAX), 1);
    assert_in_range(files_in_a_day(2), 96, 103);
    assert_int_equal(files_in_a_day(36000), 24);
}

TEST(signals_are_spaced_but_never_lost_and_one_trigger_resting_silences_no_other)
{
    struct triggers triggers = {options};
    triggers_observe(&triggers, TRIGGER_CPU, 99, 0);
    assert_string_equal(triggers_take(&triggers, 0), "cpu");
    triggers_request(&triggers, "signal");
    triggers_request(&triggers, "signal");
    assert_null(triggers_take(&triggers, TRIGGER_GAP_NS - 1));
    assert_string_equal(triggers_take(&triggers, TRIGGER_GAP_NS), "signal");
    assert_null(triggers_take(&triggers, 2 * TRIGGER_GAP_NS));
    triggers_observe(&triggers, TRIGGER_EXIT, 1, 3 * TRIGGER_GAP_NS);
    assert_string_equal(triggers_take(&triggers, 3 * TRIGGER_GAP_NS), "exit");
}

TEST(a_hook_that_hangs_is_killed_and_its_queue_is_bounded)
{
    struct hook hook = {"sleep", UINT64_MAX};
    hook_add(&hook, "600");
    const pid_t hanging = hook.pid;
    hook_add(&hook, "601");
    for (size_t i = 2; i <= HOOK_QUEUE_LIMIT; i++)
        hook_add(&hook, "0");
    assert_int_equal(hook.paths.count, HOOK_QUEUE_LIMIT);
    assert_true(hook_awaits(&hook, "600"));
    assert_false(hook_awaits(&hook, "601"));
    hook.patience_ns = 0;
    for (; hook_awaits(&hook, "600"); poll(NULL, 0, 1)) {
        hook_advance(&hook);
        hook.patience_ns = UINT64_MAX;
    }
    assert_int_equal(kill(hanging, 0), -1);
    while (hook.paths.count > 1)
        free(hook.paths.items[--hook.paths.count]);
    hook_finish(&hook);
}

static char *write_flight_file(struct flight *flight, uint64_t second)
{
    const int fd = memfd_create("segment", MFD_CLOEXEC);
    assert_int_equal(write(fd, PREAMBLE_SIGNATURE, PREAMBLE_SIGNATURE_BYTES),
                     PREAMBLE_SIGNATURE_BYTES);
    assert_int_equal(ftruncate(fd, KIB), 0);
    flight_hold(flight, (struct held_segment){fd, second * NS_PER_S, NS_PER_S, KIB});
    struct flight_file file;
    assert_null(flight_write(flight, false, &file));
    return string_copy(file.path);
}

TEST(triggers_beyond_the_limit_delete_the_oldest_files_but_none_that_was_replaced)
{
    char directory[] = "/tmp/kprof-flight-XXXXXX";
    struct flight flight;
    assert_null(flight_init(&flight, (struct series){mkdtemp(directory), series_name_of("h", "x")},
                            (struct keep_limit){NS_PER_S}, 2 * KIB));
    AUTO_FREE char *replaced = write_flight_file(&flight, 1),
                   *oldest = write_flight_file(&flight, 2);
    AUTO_FREE char *other = string_format("%s/other", directory);
    close(creat(other, 0600));
    assert_int_equal(rename(other, replaced), 0);
    AUTO_FREE char *older = write_flight_file(&flight, 3), *newest = write_flight_file(&flight, 4);
    flight_deinit(&flight);
    assert_int_equal(unlink(oldest), -1);
    assert_int_equal(unlink(replaced) | unlink(older) | unlink(newest) | rmdir(directory), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_says_host_time_and_target_and_reads_back),
        cmocka_unit_test(a_name_that_is_only_like_ours_is_not_ours),
        cmocka_unit_test(a_condition_fires_once_while_it_lasts_and_ever_more_rarely_while_it_flaps),
        cmocka_unit_test(
            signals_are_spaced_but_never_lost_and_one_trigger_resting_silences_no_other),
        cmocka_unit_test(a_hook_that_hangs_is_killed_and_its_queue_is_bounded),
        cmocka_unit_test(
            triggers_beyond_the_limit_delete_the_oldest_files_but_none_that_was_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
