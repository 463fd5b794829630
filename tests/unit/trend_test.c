/* Which shapes of memory use count as steady growth. */
#include "common/heap/trend.h"
#include "tests/unit/support/unit.h"

#include <math.h>

#define READINGS 80

/* The shape is given the time, from 0 to 1, of a run of eight seconds. */
static struct rise rise_of(double (*shape)(double time))
{
    struct trend trend = {0, 8 * NS_PER_S};
    const uint64_t step_ns = trend.to_ns / READINGS;
    for (uint64_t i = 0; i < READINGS; i++)
        trend_add(&trend, i * step_ns, (i + 1) * step_ns,
                  8e6 * (shape((double)(i + 1) / READINGS) - shape((double)i / READINGS)));
    return trend_rise(&trend);
}

static double line(double time)
{
    return time;
}

static double line_after_start_up(double time)
{
    return fmin(time * 50, 5) + time;
}

static double line_under_sawtooth(double time)
{
    return time + 0.1 * fmod(time * 13, 1);
}

static double cache_that_fills_late(double time)
{
    return fmin(time, 0.8);
}

static double cache_that_fills_ever_slower(double time)
{
    return -expm1(-4 * time);
}

static double one_jump(double time)
{
    return time > 0.9;
}

static double sawtooth(double time)
{
    return fmod(time * 1.99, 1);
}

static double freed_at_the_end(double time)
{
    return time < 0.92 ? time : 0;
}

static void steady_rises_are_found(UNUSED void **state)
{
    assert_true(rise_of(line).is_steady);
    assert_true(rise_of(line_after_start_up).is_steady);
    assert_true(rise_of(line_under_sawtooth).is_steady);
    assert_float_equal(rise_of(line_after_start_up).bytes_per_s, 1e6, 1);
}

static void other_shapes_are_not(UNUSED void **state)
{
    assert_false(rise_of(cache_that_fills_late).is_steady);
    assert_false(rise_of(cache_that_fills_ever_slower).is_steady);
    assert_false(rise_of(one_jump).is_steady);
    assert_false(rise_of(sawtooth).is_steady);
    assert_false(rise_of(freed_at_the_end).is_steady);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_rises_are_found),
        cmocka_unit_test(other_shapes_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
