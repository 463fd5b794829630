/* When stack copies are shortened, and which of two twin sets a sample is taken from. */
#include "tests/unit/support/unit.h"

#include "record/perf/copy_policy.h"
#include "record/perf/hub_private.h"

#define SHORT_BYTES 8192
#define SHALLOW_BYTES 6144
#define DEEP_BYTES 6145

static uint64_t samples_until_short(struct copy_policy *policy)
{
    uint64_t count = 0;
    for (; !policy->wants_short; count++)
        copy_policy_observe(policy, SHALLOW_BYTES);
    return count;
}

TEST(short_copies_are_a_quarter_but_never_tiny)
{
    assert_int_equal(copy_policy_short_bytes(65528), 16376);
    assert_int_equal(copy_policy_short_bytes(32768), 8192);
    assert_int_equal(copy_policy_short_bytes(16384), 8192);
    assert_int_equal(copy_policy_short_bytes(16376), 0);
}

TEST(each_return_to_full_copies_makes_the_next_wait_eight_times_as_long)
{
    struct copy_policy policy = {.short_bytes = SHORT_BYTES};
    for (uint64_t wait = 32; wait <= 16384; wait *= 8) {
        assert_int_equal(samples_until_short(&policy), wait);
        copy_policy_observe(&policy, DEEP_BYTES);
        assert_false(policy.wants_short);
        copy_policy_observe(&policy, DEEP_BYTES); /* the same return */
    }
}

TEST(a_program_with_frequent_deep_stacks_never_gets_short_copies)
{
    struct copy_policy policy = {.short_bytes = SHORT_BYTES};
    for (uint32_t sample = 1; sample <= 32000; sample++) {
        copy_policy_observe(&policy, sample % 32 ? 0 : DEEP_BYTES);
        assert_false(policy.wants_short);
    }
    assert_int_equal(samples_until_short(&policy), 32);
}

static void assert_on_duty(const struct event_set *on, const struct event_set *off,
                           uint64_t clock_ns)
{
    assert_true(event_set_was_on_duty(on, clock_ns));
    assert_false(event_set_was_on_duty(off, clock_ns));
}

TEST(each_moment_belongs_to_one_twin)
{
    struct hub hub = {0};
    struct event_set first = {.hub = &hub}, second = {.hub = &hub, .stands_by = true};
    assert_on_duty(&first, &second, 0);
    event_set_hand_over(&first, &second);
    const uint64_t change_ns = second.handed_over_clock_ns;

    hub.delivered_clock_ns = change_ns - 1;
    event_set_hand_over(&second, &first); /* too soon: it would disown samples still to come */
    assert_on_duty(&first, &second, change_ns - 1);
    assert_on_duty(&second, &first, change_ns);
    assert_on_duty(&second, &first, UINT64_MAX);

    hub.delivered_clock_ns = change_ns;
    event_set_hand_over(&second, &first);
    assert_on_duty(&second, &first, first.handed_over_clock_ns - 1);
    assert_on_duty(&first, &second, first.handed_over_clock_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_copies_are_a_quarter_but_never_tiny),
        cmocka_unit_test(each_return_to_full_copies_makes_the_next_wait_eight_times_as_long),
        cmocka_unit_test(a_program_with_frequent_deep_stacks_never_gets_short_copies),
        cmocka_unit_test(each_moment_belongs_to_one_twin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
