/*
 * The CPU tables' formulas, on counts published from real machines and on synthetic ones. The
 * published sets that are complete go through kreport, in tests/e2e/topdown.bats.
 */
#include "tests/unit/support/unit.h"

#include "common/base/text.h"
#include "common/pmu/cpus/cpu_identity.h"
#include "common/pmu/cpus/cpu_model.h"
#include "common/pmu/metrics.h"

#include <math.h>

/* The counts are text like " cycles=10 instructions=5". Any other is not measured. */
static double find_count(void *counts, const char *name)
{
    AUTO_FREE char *key = string_format(" %s=", name);
    const char *found = strstr(counts, key);
    return found ? strtod(found + strlen(key), NULL) : NAN;
}

/* To the digits that `expected` has. */
static void assert_pct(struct cpu_model model, const char *counts, const char *name,
                       const char *expected)
{
    const double pct = 100 * cpu_model_evaluate(&model, name, find_count, (void *)counts);
    const int digits = (int)strlen(strchr(expected, '.') + 1);
    AUTO_FREE char *actual = string_format("%s %.*f", name, digits, pct);
    AUTO_FREE char *wanted = string_format("%s %s", name, expected);
    assert_string_equal(actual, wanted);
}

static struct cpu_model arm(uint64_t midr)
{
    return cpu_model_find(&(struct pmu_record){.name = "armv8", VENDOR_ARM, .midr = midr});
}

static struct cpu_model x86(enum cpu_vendor vendor, uint32_t family, uint32_t model,
                            const char *pmu)
{
    return cpu_model_find(&(struct pmu_record){.name = pmu, vendor, family, model});
}

TEST(formulas_follow_arithmetic_and_spread_what_is_unknown)
{
    char counts[] = " a=6 b=0";
    assert_true(formula_evaluate("1 + 2 * (a - 2) / 4 - 1", find_count, counts) == 2);
    assert_true(formula_evaluate("max(0, b - a) + b / b", find_count, counts) == 0);
    static const char *const unknown[] = {"a / b", "max(0, c)", "b / c", "(a", "a a", "", "a +"};
    for (size_t i = 0; i < ARRAY_COUNT(unknown); i++)
        assert_true(isnan(formula_evaluate(unknown[i], find_count, counts)));
}

/* The counts are from a later Kunpeng, which has the 920's formulas over eight slots. */
TEST(published_kunpeng_with_eight_slots)
{
    const char *counts = " cycles=129522462089 instructions=178765476766"
                         " speculated_instructions=210893654679";
    struct cpu_model model = arm(0x481fd010);
    model.width = 8;
    assert_pct(model, counts, "retiring", "17.25");
    assert_pct(model, counts, "bad_speculation", "3.10");
}

/* They were published without the mispredict terms, which a count of 0 leaves out. */
TEST(published_neoverse_n2_with_its_erratum)
{
    const struct cpu_model model = arm(0x410fd490);
    const char *counts = " cycles=3922334305 stalled_slots=22679591134 speculated_ops=854404256"
                         " retired_ops=853521883 speculative_misses=0";
    assert_pct(model, counts, "retiring", "4.4");
    assert_pct(model, counts, "bad_speculation", "0.0");
    assert_pct(model, " cycles=3922227771 frontend_slots=8492337939 speculative_misses=0",
               "frontend_bound", "23.3");
    assert_pct(model, " cycles=3922584678 backend_slots=14317243430 speculative_misses=0",
               "backend_bound", "73.0");
    assert_pct(arm(0x410fd493), counts, "retiring", "-15.6");
    assert_pct(arm(0x6d0fd490), counts, "retiring", "4.4");
}

/* They were published without the correction for dropped operations, as for a core with no table.
 */
TEST(published_sapphire_rapids_level_2)
{
    static const char *const expected[][2] = {
        {"retiring", "18.4"},        {"bad_speculation", "15.2"},    {"frontend_bound", "33.2"},
        {"backend_bound", "33.2"},   {"heavy_operations", "2.7"},    {"light_operations", "15.6"},
        {"machine_clears", "0.8"},   {"branch_mispredicts", "14.5"}, {"fetch_latency", "22.3"},
        {"fetch_bandwidth", "10.9"}, {"memory_bound", "17.2"},       {"core_bound", "16.0"},
    };
    const char *counts = " slots=8431908 retiring_slots=1554116 wasted_slots=1289585"
                         " frontend_slots=2810636 backend_slots=2810636 heavy_slots=231464"
                         " mispredict_slots=1223453 latency_slots=1884779 memory_slots=1454917";
    for (size_t i = 0; i < ARRAY_COUNT(expected); i++)
        assert_pct(x86(VENDOR_INTEL, 6, 0xbd, "cpu_core"), counts, expected[i][0], expected[i][1]);
}

TEST(published_zen4_level_2)
{
    const struct cpu_model model = x86(VENDOR_AMD, 0x19, 0x61, "cpu");
    const char *backend = " cycles=5412172995 backend_slots=24113912179 load_waits=3657100890"
                          " completion_waits=4129309128";
    assert_pct(model, backend, "memory_bound", "65.8");
    assert_pct(model, backend, "core_bound", "8.5");
    const char *frontend =
        " cycles=5415506619 frontend_slots=381331845 empty_fetch_cycles=17090918";
    assert_pct(model, frontend, "fetch_latency", "0.3");
    assert_pct(model, frontend, "fetch_bandwidth", "0.9");
    assert_pct(model, " cycles=5414195115 retired_ops=7898210097 microcoded_ops=4242200",
               "light_operations", "24.3");
    assert_pct(model,
               " cycles=4366254752 dispatched_ops=15093559812 retired_ops=15001234541"
               " branch_misses=3492184 restarts=1124",
               "branch_mispredicts", "0.4");
}

TEST(synthetic_neoverse_flush_terms)
{
    const char *counts = " cycles=1000 stalled_slots=4000 frontend_slots=1000 backend_slots=3000"
                         " retired_ops=3 speculated_ops=4 speculative_misses=10 flush_stalls=20"
                         " backend_stalls=100 backend_memory_stalls=75";
    static const struct {
        uint64_t midr;
        const char *retiring, *bad_speculation, *frontend, *backend;
    } cores[] = {
        {0x410fd493, "15.0", "9.0", "19.0", "57.0"},  {0x411fd401, "37.5", "16.5", "8.5", "37.5"},
        {0x410fd4f0, "37.5", "16.5", "11.5", "34.5"}, {0x410fd8e0, "15.0", "7.0", "18.0", "60.0"},
        {0x410fd840, "45.0", "17.0", "8.0", "30.0"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cores); i++) {
        assert_pct(arm(cores[i].midr), counts, "retiring", cores[i].retiring);
        assert_pct(arm(cores[i].midr), counts, "bad_speculation", cores[i].bad_speculation);
        assert_pct(arm(cores[i].midr), counts, "frontend_bound", cores[i].frontend);
        assert_pct(arm(cores[i].midr), counts, "backend_bound", cores[i].backend);
    }
    assert_pct(arm(0x410fd840), counts, "memory_bound", "22.5");
}

TEST(synthetic_widths_and_corrections_on_x86)
{
    const char *counts = " cycles=1000 retired_ops=2400 retiring_slots=1200 wasted_slots=600"
                         " frontend_slots=1800 backend_slots=2400 slots=6000 dropped_uops=60";
    assert_pct(x86(VENDOR_AMD, 0x1a, 0x02, "cpu"), counts, "retiring", "30.0");
    assert_pct(x86(VENDOR_INTEL, 6, 0x97, "cpu_atom"), counts, "retiring", "24.0");
    assert_pct(x86(VENDOR_INTEL, 6, 0xaf, "cpu"), counts, "bad_speculation", "10.0");
    assert_pct(x86(VENDOR_INTEL, 6, 0x8f, "cpu"), counts, "frontend_bound", "29.0");
    assert_pct(x86(VENDOR_INTEL, 6, 0x8f, "cpu"), counts, "bad_speculation", "11.0");
}

TEST(synthetic_kunpeng_parts_fit_their_parents)
{
    /* In cycles, backend stalls are 90% and instruction cache misses 150%. */
    const char *counts = " cycles=1000 instructions=1200 speculated_instructions=1600"
                         " empty_fetch_slots=1200 empty_fetch_cycles=200 issue_stalls=900"
                         " load_stalls=500 store_stalls=100 l1_miss_stalls=450 l2_miss_stalls=300"
                         " l2i_accesses=100 l2i_refills=0 l2i_tlb_accesses=0 l2i_tlb_refills=0"
                         " speculative_misses=100 order_flushes=0 static_predictions=0";
    const struct cpu_model model = arm(0x481fd010);
    assert_pct(model, counts, "backend_bound", "30.0");
    assert_pct(model, counts, "memory_bound", "20.0");
    assert_pct(model, counts, "core_bound", "10.0");
    assert_pct(model, counts, "mem_bound", "10.0");
    assert_pct(model, counts, "icache_misses", "15.0");
    assert_pct(model, counts, "mispredict_flushes", "5.0");
}

static double defined_counter(void *model, const char *name)
{
    if (!cpu_model_counter(model, name))
        fail_msg("%s has no counter %s", ((const struct cpu_model *)model)->name, name);
    return 1;
}

static void assert_consistent(struct cpu_model model)
{
    assert_non_null(cpu_model_counter(&model, "cycles"));
    for (const struct metric *metric = topdown_metrics; metric->name; metric++) {
        if (!cpu_model_formula(&model, metric->name))
            continue;
        assert_true(isfinite(cpu_model_evaluate(&model, metric->name, defined_counter, &model)));
        if (metric->level > 1)
            assert_non_null(cpu_model_formula(&model, metric_parent(metric)->name));
    }
}

TEST(every_formula_parses_and_names_only_its_own_counters)
{
    for (uint32_t model = 0; model < 256; model++) {
        assert_consistent(x86(VENDOR_INTEL, 6, model, "cpu"));
        assert_consistent(x86(VENDOR_INTEL, 6, model, "cpu_atom"));
        for (uint32_t family = 0x17; family <= 0x1a; family++)
            assert_consistent(x86(VENDOR_AMD, family, model, "cpu"));
        assert_consistent(arm(0x410fd000 | model << 4));
        assert_consistent(arm(0x480fd000 | model << 4));
    }
}

TEST(synthetic_ampere_one_does_without_the_counts_that_its_erratum_spoils)
{
    const char *counts =
        " cycles=1000 retired_ops=1200 speculated_ops=1600 backend_slots=2000 stalled_slots=3999";
    for (uint64_t midr = 0xc00fac30; midr <= 0xc00fac40; midr += 0x10) {
        assert_pct(arm(midr), counts, "retiring", "30.0");
        assert_pct(arm(midr), counts, "bad_speculation", "10.0");
        assert_pct(arm(midr), counts, "backend_bound", "50.0");
        assert_pct(arm(midr), counts, "frontend_bound", "10.0");
    }
}

TEST(cores_without_slot_formulas_have_their_names_and_no_borrowed_ones)
{
    const struct cpu_identity hygon =
        cpu_identity_parse("vendor_id\t: HygonGenuine\ncpu family\t: 24\nmodel\t\t: 2\n");
    const struct {
        struct cpu_model model;
        const char *name;
    } cases[] = {
        {arm(0x480fd020), "Kunpeng (hip09)"},
        {arm(0x480fd450), "Kunpeng (part 0xd45)"},
        {arm(0x480fd990), "an unknown Kunpeng"},
        {arm(0x701f6633), "Phytium FTC663"},
        {x86(VENDOR_AMD, 0x17, 0x01, "cpu"), "Zen 1"},
        {x86(hygon.vendor, hygon.family, hygon.model, "cpu"), "Hygon"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        assert_string_equal(cases[i].model.name, cases[i].name);
        assert_null(cpu_model_formula(&cases[i].model, "retiring"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_follow_arithmetic_and_spread_what_is_unknown),
        cmocka_unit_test(published_kunpeng_with_eight_slots),
        cmocka_unit_test(synthetic_ampere_one_does_without_the_counts_that_its_erratum_spoils),
        cmocka_unit_test(cores_without_slot_formulas_have_their_names_and_no_borrowed_ones),
        cmocka_unit_test(published_neoverse_n2_with_its_erratum),
        cmocka_unit_test(published_sapphire_rapids_level_2),
        cmocka_unit_test(published_zen4_level_2),
        cmocka_unit_test(synthetic_neoverse_flush_terms),
        cmocka_unit_test(synthetic_widths_and_corrections_on_x86),
        cmocka_unit_test(synthetic_kunpeng_parts_fit_their_parents),
        cmocka_unit_test(every_formula_parses_and_names_only_its_own_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
