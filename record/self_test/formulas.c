/* The CPU tables of this build, on counts whose shares are known. */
#include "record/self_test/parts.h"

#include "common/base/memory.h"
#include "common/pmu/cpus/cpu_identity.h"
#include "common/pmu/cpus/cpu_model.h"

#include <math.h>
#include <string.h>

#define TOLERANCE_PCT 0.1

static const char *const level_1[] = {"retiring", "bad_speculation", "frontend_bound",
                                      "backend_bound"};

/* Published counts of several groups are scaled to the cycles of one. */
static const struct known_counts {
    const char *origin;
    struct pmu_record pmu;
    const char *counts;
    double pct[ARRAY_COUNT(level_1)];
} known[] = {
    {"made-up",
     {.name = "armv8", VENDOR_ARM, .midr = 0x481fd010},
     " cycles=1000 instructions=600 speculated_instructions=2600 empty_fetch_slots=400",
     {15, 50, 10, 25}},
    {"published",
     {.name = "armv8", VENDOR_ARM, .midr = 0x410fd490},
     " cycles=3922334305 stalled_slots=22679591134 speculated_ops=854404256 retired_ops=853521883"
     " speculative_misses=0 frontend_slots=8492568604 backend_slots=14316329579",
     {4.4, 0.0, 23.3, 73.0}},
    {"published",
     {.name = "cpu", VENDOR_INTEL, 6, 0x6a},
     " slots=7977430 retiring_slots=1188793 frontend_slots=3159687 backend_slots=2940699"
     " wasted_slots=688248 clear_count=9749 dropped_uops=6188",
     {14.9, 8.1, 39.5, 37.5}},
    {"published",
     {.name = "cpu", VENDOR_AMD, 0x19, 0x11},
     " cycles=29557874567 dispatched_ops=74722674738 retired_ops=64382628404"
     " frontend_slots=99738053228 backend_slots=2967570146",
     {36.3, 5.8, 56.2, 1.7}},
};

static double find_count(void *context, const char *name)
{
    AUTO_FREE char *key = string_format(" %s=", name);
    const char *found = strstr(((const struct known_counts *)context)->counts, key);
    return found ? strtod(found + strlen(key), NULL) : NAN;
}

void check_formulas(struct self_test *test)
{
    for (const struct known_counts *set = known; set < known + ARRAY_COUNT(known); set++) {
        const struct cpu_model model = cpu_model_find(&set->pmu);
        double worst_pct = 0;
        for (size_t i = 0; i < ARRAY_COUNT(level_1) && !isnan(worst_pct); i++) {
            const double pct =
                100 * cpu_model_evaluate(&model, level_1[i], find_count, (void *)set);
            worst_pct = MAX(worst_pct, fabs(pct - set->pct[i]));
        }
        AUTO_FREE char *what =
            string_format("%s, largest error on %s counts", model.name, set->origin);
        verdict_judge(
            test, (struct judged_figure){"formulas", what, worst_pct, 0, TOLERANCE_PCT, " points"});
    }
}
