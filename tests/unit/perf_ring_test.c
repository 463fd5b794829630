/* The merge, on synthetic rings in ordinary memory; and the decision to shed. */
#include "tests/unit/support/unit.h"

#include "common/perf_event/parse.h"
#include "record/perf/overload.h"
#include "record/perf/ring.h"

#define RING_COUNT 13
#define RING_BYTES 1024

struct bench {
    struct perf_event_mmap_page controls[RING_COUNT];
    uint64_t words[RING_COUNT][RING_BYTES / 8];
    struct ring rings[RING_COUNT];
    struct ring_merge merge;
    u64_vector seen; /* the times */
    size_t copied_count;
};

static int create_bench(void **state)
{
    struct bench *bench = *state = NEW(struct bench);
    for (size_t i = 0; i < RING_COUNT; i++)
        bench->rings[i] = (struct ring){.control = &bench->controls[i],
                                        .data = (const uint8_t *)bench->words[i],
                                        .size = RING_BYTES};
    return 0;
}

static int destroy_bench(void **state)
{
    struct bench *bench = *state;
    ring_merge_deinit(&bench->merge);
    vector_deinit(&bench->seen);
    free(bench);
    return 0;
}

/* As the kernel would. Every word but the header is the time, wherever that is looked for. */
static bool put(struct bench *bench, size_t ring, uint32_t type, size_t size, uint64_t clock_ns)
{
    struct perf_event_mmap_page *control = &bench->controls[ring];
    if (control->data_head + size - control->data_tail > RING_BYTES)
        return false;
    for (size_t offset = 0; offset < size; offset += 8, control->data_head += 8)
        bench->words[ring][control->data_head % RING_BYTES / 8] =
            offset ? clock_ns : (uint64_t)size << 48 | type;
    return true;
}

static void note_record(void *context, struct ring *ring, struct bytes bytes)
{
    struct bench *bench = context;
    struct ring_record record;
    assert_true(parse_record(bytes, &record));
    assert_int_equal(record.event_id, record.clock_ns);
    vector_push(&bench->seen, record.clock_ns);
    bench->copied_count += bytes.data < ring->data || bytes.data >= ring->data + ring->size;
}

static void drain(struct bench *bench, uint64_t until_clock_ns)
{
    for (size_t i = 0; i < RING_COUNT; i++)
        ring_refresh(&bench->rings[i]);
    ring_merge_run(&bench->merge, bench->rings, RING_COUNT, until_clock_ns, note_record, bench);
}

TEST(records_come_in_order_of_time_and_only_wrapped_ones_are_copied)
{
    struct bench *bench = *state;
    const uint64_t count = 20000;
    uint64_t seed = 7;
    for (uint64_t clock_ns = 1; clock_ns <= count;) {
        const size_t ring = random_next(&seed) % RING_COUNT;
        const uint32_t type = random_next(&seed) % 2 ? PERF_RECORD_SAMPLE : PERF_RECORD_COMM;
        if (put(bench, ring, type, 48 + random_next(&seed) % 8 * 8, clock_ns)) {
            clock_ns++;
        } else {
            const uint64_t until_ns = clock_ns - 1 - random_next(&seed) % 5;
            drain(bench, until_ns);
            assert_int_equal(bench->seen.count, until_ns);
        }
    }
    drain(bench, count);
    assert_int_equal(bench->seen.count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(bench->seen.items[i], i + 1);
    assert_in_range(bench->copied_count, 1, count / 10);
}

TEST(a_preview_shows_each_record_once_and_takes_none)
{
    struct bench *bench = *state;
    for (uint64_t clock_ns = 1; clock_ns <= 2; clock_ns++) {
        put(bench, 0, PERF_RECORD_MMAP2, 64, clock_ns);
        ring_refresh(&bench->rings[0]);
        ring_preview(&bench->merge, &bench->rings[0], note_record, bench);
        assert_int_equal(bench->seen.count, clock_ns);
    }
    assert_int_equal(bench->controls[0].data_tail, 0);
    drain(bench, 2);
    assert_int_equal(bench->seen.count, 4);
    assert_int_equal(bench->controls[0].data_tail, 128);
}

TEST(a_broken_header_does_not_jam_the_ring)
{
    struct bench *bench = *state;
    put(bench, 0, PERF_RECORD_SAMPLE, 64, 1);
    bench->words[0][0] = PERF_RECORD_SAMPLE;
    drain(bench, 9);
    put(bench, 0, PERF_RECORD_SAMPLE, 64, 2);
    drain(bench, 9);
    assert_int_equal(bench->seen.count, 1);
}

TEST(a_ring_that_filled_is_remembered)
{
    struct bench *bench = *state;
    put(bench, 1, PERF_RECORD_SAMPLE, 64, 1);
    while (put(bench, 0, PERF_RECORD_SAMPLE, 64, 1))
        continue;
    drain(bench, 1);
    drain(bench, 1);
    assert_true(bench->rings[0].was_full);
    assert_false(bench->rings[1].was_full);
}

TEST(only_a_busy_recorder_with_a_lasting_backlog_sheds)
{
    struct overload starved = {0}, busy = {0};
    for (uint64_t pass = 1; pass <= 10; pass++) {
        overload_observe(&starved, true, pass * 100, pass * 5);
        overload_observe(&busy, true, pass * 100, pass * 95);
        assert_false(overload_should_shed(&starved));
        assert_int_equal(overload_should_shed(&busy), pass >= 3);
    }
    overload_observe(&busy, false, 1100, 0);
    assert_false(overload_should_shed(&busy));
}

#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, create_bench, destroy_bench)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(records_come_in_order_of_time_and_only_wrapped_ones_are_copied),
        BENCH_TEST(a_preview_shows_each_record_once_and_takes_none),
        BENCH_TEST(a_broken_header_does_not_jam_the_ring),
        BENCH_TEST(a_ring_that_filled_is_remembered),
        cmocka_unit_test(only_a_busy_recorder_with_a_lasting_backlog_sheds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
