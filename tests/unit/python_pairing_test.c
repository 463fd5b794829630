/* Which walk of Python's frames a sample gets. Times are in microseconds. */
#include "common/base/clock.h"
#include "record/python/pairing.h"
#include "tests/unit/support/unit.h"

#define IN_WRITE 0x7000
#define IN_LOOP 0x8000

static void add(struct python_walks *walks, uint64_t time_us, uint64_t stack_pointer,
                bool in_tracepoint)
{
    struct python_stack_message message = {
        .head = {.stack_pointer = stack_pointer,
                 .began_ns = time_us * NS_PER_US,
                 .ended_ns = (time_us + 5) * NS_PER_US,
                 .word_count = 1,
                 .precedes_sample = in_tracepoint},
        .words = {time_us},
    };
    python_walks_add(walks, &message.head);
}

/* When the walk began; or 0. */
static uint64_t pair(struct python_walks *walks, uint64_t time_us, uint64_t stack_pointer)
{
    const struct python_stack_head *head =
        python_walks_pair(walks, time_us * NS_PER_US, stack_pointer);
    return head ? *(const uint64_t *)(head + 1) : 0;
}

static void a_preempted_call_keeps_its_walk_though_the_next_is_nearer(UNUSED void **state)
{
    struct python_walks walks = {0};
    add(&walks, 100, IN_WRITE, true);
    add(&walks, 106, IN_WRITE, false);
    assert_int_equal(pair(&walks, 106, IN_WRITE), 106);
    assert_true(python_walks_forget(&walks, 20000 * NS_PER_US));
    add(&walks, 50002, IN_WRITE, true);
    assert_int_equal(pair(&walks, 50000, IN_WRITE), 100);
    assert_int_equal(pair(&walks, 50008, IN_WRITE), 50002);
    assert_false(python_walks_forget(&walks, 60000 * NS_PER_US));
    python_walks_deinit(&walks);
}

static void a_sample_without_a_walk_gets_no_neighbours(UNUSED void **state)
{
    struct python_walks walks = {0};
    add(&walks, 100, IN_WRITE, true);
    add(&walks, 130, IN_WRITE, true);
    add(&walks, 150, IN_LOOP, false);
    assert_int_equal(pair(&walks, 106, IN_WRITE), 100);
    assert_int_equal(pair(&walks, 120, IN_WRITE), 0);
    assert_int_equal(pair(&walks, 136, IN_WRITE), 130);
    assert_int_equal(pair(&walks, 149, IN_WRITE), 0);
    python_walks_deinit(&walks);
}

static void a_cpu_sample_may_be_stamped_before_or_after_its_walk(UNUSED void **state)
{
    struct python_walks walks = {0};
    add(&walks, 100, IN_LOOP, false);
    add(&walks, 300, IN_LOOP, false);
    add(&walks, 500, IN_LOOP, false);
    assert_int_equal(pair(&walks, 99, IN_LOOP), 100);
    assert_int_equal(pair(&walks, 306, IN_LOOP), 300);
    assert_int_equal(pair(&walks, 1500, IN_LOOP), 0);
    python_walks_deinit(&walks);
}

static void a_walk_whose_sample_was_lost_is_given_up(UNUSED void **state)
{
    struct python_walks walks = {0};
    add(&walks, 100, IN_WRITE, true);
    add(&walks, 1000, IN_LOOP, false);
    assert_int_equal(pair(&walks, 2000, IN_WRITE), 0);
    add(&walks, 3000, IN_WRITE, true);
    assert_false(python_walks_forget(&walks, 2 * NS_PER_S));
    python_walks_deinit(&walks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_preempted_call_keeps_its_walk_though_the_next_is_nearer),
        cmocka_unit_test(a_sample_without_a_walk_gets_no_neighbours),
        cmocka_unit_test(a_cpu_sample_may_be_stamped_before_or_after_its_walk),
        cmocka_unit_test(a_walk_whose_sample_was_lost_is_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
