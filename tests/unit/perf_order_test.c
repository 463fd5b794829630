/* The sorting of perf's records, at sizes that no crafted file should have. */
#include "tests/unit/support/unit.h"

#include "common/import/perf/order.h"

/* Each record is its own time. */
struct deliveries {
    uint64_t count, last_ns, backward_count;
};

static void receive(void *context, struct bytes record)
{
    struct deliveries *seen = context;
    struct cursor cursor = cursor_over(record);
    const uint64_t clock_ns = cursor_u64(&cursor);
    seen->count++;
    seen->backward_count += clock_ns < seen->last_ns;
    seen->last_ns = clock_ns;
}

static void add(struct record_order *order, uint64_t clock_ns)
{
    const struct stored_record record = {{(const uint8_t *)&clock_ns, sizeof(clock_ns)}};
    record_order_add(order, &record, clock_ns);
}

TEST(a_record_waits_for_the_round_after_its_own_and_no_longer)
{
    struct deliveries seen = {0};
    struct record_order order = {receive, &seen};
    uint64_t seed = 1;
    for (uint64_t round = 0; round < 100; round++) {
        add(&order, 1000 * (round + 2));
        for (size_t i = 1; i < 50; i++)
            add(&order, 1000 * round + 1 + random_next(&seed) % 2000);
        record_order_end_round(&order);
        assert_true(seen.count >= 50 * round);
    }
    record_order_finish(&order);
    assert_int_equal(seen.count, 5000);
    assert_int_equal(seen.backward_count, 0);
    assert_int_equal(order.late_count, 0);
}

TEST(without_rounds_memory_is_bounded_and_what_comes_too_late_is_counted)
{
    struct deliveries seen = {0};
    struct record_order order = {receive, &seen};
    for (uint64_t i = 0; i < ORDER_RECORD_LIMIT; i++)
        add(&order, 2 + i);
    assert_int_equal(seen.count, ORDER_RECORD_LIMIT / 2);
    add(&order, ORDER_RECORD_LIMIT - 9);
    add(&order, 1);
    record_order_finish(&order);
    assert_int_equal(seen.count, ORDER_RECORD_LIMIT + 2);
    assert_int_equal(seen.backward_count, 1);
    assert_int_equal(order.late_count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_waits_for_the_round_after_its_own_and_no_longer),
        cmocka_unit_test(without_rounds_memory_is_bounded_and_what_comes_too_late_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
