/* The statistics and the matching of diff, on synthetic counts. */
#include "report/diff/threshold.h"
#include "tests/unit/support/unit.h"

/* Counts the successes of many unlikely trials. */
static double poisson(uint64_t *seed, uint32_t mean)
{
    uint32_t count = 0;
    for (uint32_t trial = 0; trial < mean * 50; trial++)
        count += random_next(seed) % 50 == 0;
    return count;
}

TEST(chance_alone_is_rarely_significant)
{
    uint64_t seed = 1;
    uint32_t alarms = 0;
    const struct confidence confidence = confidence_for(20, 0);
    for (uint32_t run = 0; run < 300; run++) {
        bool alarm = false;
        for (uint32_t mean = 5; mean <= 100; mean += 5)
            alarm |= compare_estimates((struct estimate){poisson(&seed, mean), 1},
                                       (struct estimate){poisson(&seed, mean), 1}, confidence)
                         .significant;
        alarms += alarm;
    }
    assert_true(alarms <= 6); /* 1% of them is 3 */
    assert_true(fabs(confidence_for(1, 0).z - 2.5758) < 0.001);
}

TEST(intervals_hold_the_change_and_allow_for_rates)
{
    const struct confidence confidence = confidence_for(10, DEFAULT_NOISE_PCT);
    struct change change =
        compare_estimates((struct estimate){1000, 1}, (struct estimate){1300, 1}, confidence);
    assert_true(change.significant && fabs(change.pct - 30) < 1e-9);
    assert_true(change.low_pct > 0 && change.low_pct < 30 && change.high_pct > 30);
    assert_false(
        compare_estimates((struct estimate){1000, 4}, (struct estimate){4000, 1}, confidence)
            .significant);
    assert_false(
        compare_estimates((struct estimate){1e8, 1}, (struct estimate){1.02e8, 1}, confidence)
            .significant);

    change = compare_estimates((struct estimate){0, 1}, (struct estimate){50, 1}, confidence);
    assert_true(change.significant && isinf(change.pct));
    change = compare_estimates((struct estimate){3, 1}, (struct estimate){0, 1}, confidence);
    assert_true(!change.significant && change.pct == -100);
    assert_true(compare_means(54, 1, 0, 1, confidence).significant);
    assert_false(compare_means(54, NAN, 0, 1, confidence).significant);
}

TEST(a_burst_of_light_samples_is_no_evidence)
{
    struct stack_cost self[] = {{3, {100, 300000000}}, {4, {400, 4000}}};
    const struct stack_costs costs = {.stacks = {self, 2}, .shown = {500, 300004000}};
    const double typical = typical_weight(&costs);
    assert_true(fabs(estimate_of_cost(self[0].cost, typical).events - 100) < 0.01);
    assert_false(compare_estimates(estimate_of_cost(self[1].cost, typical),
                                   estimate_of_cost((struct cost){401, 3004000}, typical),
                                   confidence_for(1, 0))
                     .significant);
}

TEST(items_match_across_a_rename_but_not_across_libraries)
{
    CLEANUP(side_deinit) struct side old = {0}, new = {0};
    side_add(&old, (struct item){"work", "app-1", "a.c", 1});
    side_add(&old, (struct item){"work", "app-1", "b.c", 2});
    side_add(&new, (struct item){"work", "app-2", "b.c", 2});
    side_add(&new, (struct item){"work", "app-2", "a.c", 1});
    side_add(&old, (struct item){"init", "libx", "", 3});
    side_add(&new, (struct item){"init", "liby", "", 4});
    side_add(&old, (struct item){"y", "liby", "y.c", 5});
    side_add(&new, (struct item){"y", "liby", "", 5});
    side_add(&new, (struct item){"x", "libx", "", 6});
    AUTO_VECTOR pair_vector pairs = {0};
    sides_match(&old, &new, &pairs);
    assert_int_equal(pairs.count, 6);
    VECTOR_EACH (pair, &pairs)
        assert_true(!pair->old || !pair->new || pair->old->value == pair->new->value);
}

/* Whether --fail-above 10 trips on one significant row, where the total was 1000. */
static bool trips(double old, double new, bool in_kernel, double new_total)
{
    const struct item before = {"row", "", "", old}, after = {"row", "", "", new, 0, 0, in_kernel};
    struct pair pair = {&before, &after, {100 * (new / old - 1), .significant = true}};
    struct comparison comparison = {diff_aspects, .pairs = {&pair, 1}, .old_total.value = 1000,
                                    .new_total = {"total", .value = new_total}};
    comparison.total = (struct pair){&comparison.old_total,
                                     &comparison.new_total,
                                     {new_total / 10 - 100, .significant = new_total > 1050}};
    AUTO_ERROR struct error *error = threshold_check(&comparison, NULL, 10, NULL);
    return error != NULL;
}

TEST(moved_cost_and_kernel_noise_are_no_slowdown)
{
    assert_true(trips(100, 150, false, 1000));
    assert_false(trips(1, 500, false, 1000));
    assert_true(trips(1, 30, false, 1029));
    assert_false(trips(5, 30, true, 1025));
    assert_true(trips(5, 85, true, 1080));
}

TEST(students_quantiles_are_those_of_the_tables)
{
    static const double known[][3] = {{0.05, 1, 12.706}, {0.05, 2, 4.303},  {0.05, 9, 2.262},
                                      {0.01, 4, 4.604},  {0.01, 30, 2.750}, {0.001, 5, 6.869}};
    for (size_t i = 0; i < ARRAY_COUNT(known); i++)
        assert_true(fabs(student_quantile(known[i][0], known[i][1]) - known[i][2]) < 0.001);
    struct spread spread = {0};
    spread_add(&spread, 8);
    assert_true(isnan(spread_margin(spread, 0.05)));
    spread_add(&spread, 10);
    spread_add(&spread, 12);
    assert_true(spread.mean == 10 && spread_deviation(spread) == 2);
    assert_true(fabs(spread_margin(spread, 0.05) - 4.968) < 0.001);
}

/* Runs that vary about the mean with this standard deviation, nearly normally. */
static struct spread noisy_runs(uint64_t *seed, uint32_t count, double mean, double deviation)
{
    struct spread spread = {0};
    for (uint32_t run = 0; run < count; run++) {
        double sum = -6;
        for (uint32_t i = 0; i < 12; i++)
            sum += (double)(random_next(seed) % 10000) / 10000;
        spread_add(&spread, mean + deviation * sum);
    }
    return spread;
}

TEST(runs_set_their_own_noise)
{
    uint64_t seed = 1;
    uint32_t alarms = 0, caught = 0, covered = 0;
    const struct confidence confidence = confidence_for(1, 0);
    for (uint32_t pair = 0; pair < 500; pair++) {
        const struct spread wild = noisy_runs(&seed, 3 + pair % 10, 100, 20);
        alarms += compare_spreads(wild, noisy_runs(&seed, 5, 100, 10), 0, confidence).significant;
        const struct spread steady = noisy_runs(&seed, 10, 100, 0.3);
        const struct change change =
            compare_spreads(steady, noisy_runs(&seed, 10, 102, 0.3), 0, confidence);
        caught += change.significant;
        covered += change.low_pct < 2 && change.high_pct > 2;
    }
    assert_true(alarms <= 5 && caught == 500 && covered >= 495);
}

TEST(runs_that_came_out_alike_still_vary_by_a_sample)
{
    const struct spread old = {5, 10}, new = {5, 11};
    assert_false(compare_spreads(old, new, 1, confidence_for(1, 0)).significant);
    assert_true(compare_spreads(old, new, 0.1, confidence_for(1, 0)).significant);
    assert_false(compare_spreads(old, new, 0.1, confidence_for(1, 10)).significant);
    assert_false(compare_spreads(old, old, 0, confidence_for(1, 0)).significant);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chance_alone_is_rarely_significant),
        cmocka_unit_test(intervals_hold_the_change_and_allow_for_rates),
        cmocka_unit_test(a_burst_of_light_samples_is_no_evidence),
        cmocka_unit_test(items_match_across_a_rename_but_not_across_libraries),
        cmocka_unit_test(moved_cost_and_kernel_noise_are_no_slowdown),
        cmocka_unit_test(students_quantiles_are_those_of_the_tables),
        cmocka_unit_test(runs_set_their_own_noise),
        cmocka_unit_test(runs_that_came_out_alike_still_vary_by_a_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
