/* The parsers of /proc and cgroup text, on synthetic text. */
#include "record/system/machine.h"
#include "tests/unit/support/unit.h"

TEST(proc_stat_gives_cpus_and_the_run_queue)
{
    struct reading reading = {0};
    reading_reset(&reading, 0);
    parse_proc_stat(
        "cpu  9 9 9 9\ncpu0 10 1 20 300 4 5 6 7 0 0\ncpu7 1 0 2 3\nctxt 55\nprocs_running 3\n",
        &reading);
    assert_int_equal(reading.cpus.count, 2);
    assert_memory_equal(reading.cpus.items[0].ticks, ((uint64_t[]){11, 20, 11, 7, 4, 300}),
                        sizeof(uint64_t[6]));
    assert_int_equal(reading.cpus.items[1].cpu, 7);
    assert_int_equal(reading.values[SYSTEM_RUNNABLE_TASKS], 2);
    assert_int_equal(reading.values[SYSTEM_BLOCKED_TASKS], NOT_MEASURED);
    vector_deinit(&reading.cpus);
}

TEST(partitions_and_loopback_are_not_counted)
{
    struct reading reading = {0};
    reading_reset(&reading, 0);
    CLEANUP(interner_deinit) struct interner disks = {0};
    interner_string(&disks, "sda");
    parse_diskstats("   8  0 sda 1 0 10 0 1 0 20 0\n   8  1 sda1 1 0 10 0 1 0 20 0\n", &disks,
                    &reading);
    parse_net_dev(
        "Inter-| Receive\n    lo: 900 1 0 0 0 0 0 0 900 1 0 0\n  eth0:70 1 0 2 0 0 0 0 80 1 0 3\n",
        &reading);
    assert_int_equal(reading.values[SYSTEM_DISK_WRITTEN_BYTES], 20 * 512);
    assert_int_equal(reading.values[SYSTEM_RECEIVED_BYTES], 70);
    assert_int_equal(reading.values[SYSTEM_DROPPED_PACKETS], 5);
}

TEST(both_cgroup_versions_give_microseconds)
{
    struct reading reading = {0};
    parse_cpu_stat("nr_periods 9\nnr_throttled 4\nthrottled_time 7000\n", &reading);
    assert_int_equal(reading.values[SYSTEM_THROTTLED_US], 7);
    parse_cpu_stat("usage_usec 1\nnr_periods 9\nnr_throttled 4\nthrottled_usec 8\n", &reading);
    assert_int_equal(reading.values[SYSTEM_THROTTLED_US], 8);
    assert_int_equal(reading.values[SYSTEM_THROTTLED_PERIODS], 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(proc_stat_gives_cpus_and_the_run_queue),
        cmocka_unit_test(partitions_and_loopback_are_not_counted),
        cmocka_unit_test(both_cgroup_versions_give_microseconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
