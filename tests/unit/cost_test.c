/* The estimate of a recording's cost, on made-up prices. */
#include "tests/unit/support/unit.h"

#include "common/base/clock.h"
#include "record/cost/estimate.h"

static const struct prices prices = {.interrupt_ns = 6500, .restart_ns = 4500};
static const struct cost_method filtered = {true, false, true, 999};
static const struct cost_method on_threads = {true, true, false, 999};

static void assert_remedy(const struct cost_usage *usage, struct cost_method method,
                          const char *part)
{
    const struct cost_estimate estimate = estimate_cost(usage, method, prices);
    AUTO_BUFFER struct buffer text = {0};
    estimate_remedy(&estimate, method, NS_PER_S, &text);
    assert_non_null(strstr(buffer_string(&text), part));
}

static void a_switch_is_dear_only_with_timers_on_threads(UNUSED void **state)
{
    const struct cost_usage usage = {{[RING_SAMPLES] = {1000, 8000000}}, .switches = 40000};
    assert_int_equal(estimate_cost(&usage, filtered, prices).total_ns, 151 * NS_PER_MS);
    assert_int_equal(estimate_cost(&usage, on_threads, prices).total_ns, 331 * NS_PER_MS);
    assert_remedy(&usage, on_threads, "With BPF");
}

static void the_remedy_is_for_the_largest_part(UNUSED void **state)
{
    struct cost_usage usage = {{[RING_SAMPLES] = {20000}}};
    assert_remedy(&usage, (struct cost_method){true, false, true, 20000}, "-F 999 ");
    assert_remedy(&usage, (struct cost_method){true, false, true, 4000}, "-F 499 ");
    usage.traffic[RING_TRACE].records = 300000;
    assert_remedy(&usage, filtered, "leave out --locks");
    usage.watched_calls = 5000000;
    assert_remedy(&usage, filtered, "KPROF_NO_BPF=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_switch_is_dear_only_with_timers_on_threads),
        cmocka_unit_test(the_remedy_is_for_the_largest_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
