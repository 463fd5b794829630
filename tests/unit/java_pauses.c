/* Pauses from a JVM's counters, and its histogram of classes, on made-up input. */
#include "record/java/histogram.h"
#include "record/java/pauses.h"
#include "tests/unit/support/unit.h"

#define BORN_NS (100 * NS_PER_S)

static const struct gc_collector_kind young = {"", "young"};
static const struct gc_collector_kind *const kinds[GC_COLLECTOR_LIMIT] = {&young};

static void look_at(struct pause_finder *finder, uint64_t now_ms, struct gc_collector_state in_ms,
                    uint64_t used_bytes)
{
    const struct gc_look look = {{{in_ms.count, in_ms.total_ns * NS_PER_MS,
                                   in_ms.entry_ns * NS_PER_MS, in_ms.exit_ns * NS_PER_MS}},
                                 in_ms.entry_ns > in_ms.exit_ns,
                                 now_ms * NS_PER_MS,
                                 used_bytes,
                                 used_bytes,
                                 .last_cause = "Allocation Failure"};
    pause_finder_add(finder, &look, BORN_NS + now_ms * NS_PER_MS);
}

static void a_pause_has_its_time_and_the_heap_around_it(UNUSED void **state)
{
    CLEANUP(pause_finder_deinit) struct pause_finder finder = {kinds};
    look_at(&finder, 9, (struct gc_collector_state){0}, 900);
    look_at(&finder, 11, (struct gc_collector_state){0, 0, 10, 0}, 1000);
    look_at(&finder, 13, (struct gc_collector_state){0, 0, 10, 0}, 50);
    look_at(&finder, 14, (struct gc_collector_state){1, 0, 10, 14}, 100); /* not yet in the total */
    assert_int_equal(finder.pauses.count, 0);
    look_at(&finder, 16, (struct gc_collector_state){1, 4, 10, 14}, 100);
    assert_int_equal(finder.pauses.count, 1);
    const struct gc_pause *pause = finder.pauses.items;
    assert_int_equal(pause->time_ns, BORN_NS + 10 * NS_PER_MS);
    assert_int_equal(pause->pause_ns, 4 * NS_PER_MS);
    assert_int_equal(pause->before_bytes, 1000);
    assert_int_equal(pause->after_bytes, 100);
    assert_string_equal(pause->cause, "Allocation Failure");
}

static void missed_pauses_keep_their_count_and_sum_but_have_no_sizes(UNUSED void **state)
{
    CLEANUP(pause_finder_deinit) struct pause_finder finder = {kinds};
    look_at(&finder, 9, (struct gc_collector_state){0}, 900);
    look_at(&finder, 200, (struct gc_collector_state){3, 30, 100, 104}, 500);
    assert_int_equal(finder.pauses.count, 2);
    assert_int_equal(finder.pauses.items[0].count, 2);
    assert_int_equal(finder.pauses.items[0].pause_ns, 26 * NS_PER_MS);
    assert_int_equal(finder.pauses.items[1].pause_ns, 4 * NS_PER_MS);
    assert_int_equal(finder.pauses.items[1].before_bytes, NOT_MEASURED);
    assert_int_equal(finder.pauses.items[1].after_bytes, NOT_MEASURED);
}

#define ROWS                                                      \
    " num     #instances         #bytes  class name (module)\n"   \
    "   1:            10            400  [[I (java.base@17)\r\n"  \
    "   2:             1             16  a.B$$Lambda$7/0x00012\n" \
    "   3:             2             32  a.B$$Lambda$8/0x00034\n"

static void a_histogram_has_stable_names_and_must_be_whole(UNUSED void **state)
{
    CLEANUP(class_histogram_deinit) struct class_histogram whole = {0};
    CLEANUP(class_histogram_deinit) struct class_histogram cut = {0};
    assert_true(class_histogram_parse(&whole, ROWS "Total 13 448\n"));
    assert_string_equal(interner_key(&whole.names, 1), "int[][]");
    assert_string_equal(interner_key(&whole.names, 2), "a.B$$Lambda");
    assert_int_equal(whole.totals.items[1].bytes, 48);
    assert_false(class_histogram_parse(&cut, ROWS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_has_its_time_and_the_heap_around_it),
        cmocka_unit_test(missed_pauses_keep_their_count_and_sum_but_have_no_sizes),
        cmocka_unit_test(a_histogram_has_stable_names_and_must_be_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
