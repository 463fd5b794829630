/* What the kernel offers under one name on every CPU, and the rates that need nothing more. */
#include "common/pmu/cpus/families.h"

#include <linux/perf_event.h>

#define ALIVE (COUNTER_GENERIC | COUNTER_NEVER_ZERO)

const struct counter_definition generic_counters[] = {
    {"cycles", PERF_COUNT_HW_CPU_CYCLES, ALIVE},
    {"instructions", PERF_COUNT_HW_INSTRUCTIONS, ALIVE},
    {"branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, ALIVE, 'B'},
    {"branch_misses", PERF_COUNT_HW_BRANCH_MISSES, ALIVE, 'B'},
    {"frontend_stalls", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, ALIVE},
    {"backend_stalls", PERF_COUNT_HW_STALLED_CYCLES_BACKEND, ALIVE},
    {"cache_references", PERF_COUNT_HW_CACHE_REFERENCES, ALIVE, 'C'},
    {"cache_misses", PERF_COUNT_HW_CACHE_MISSES, COUNTER_GENERIC, 'C'},
    {0},
};

const struct formula_definition generic_formulas[] = {
    {"ipc", "instructions / cycles"},
    {"frontend_stall_share", "frontend_stalls / cycles"},
    {"backend_stall_share", "backend_stalls / cycles"},
    {"branch_miss_rate", "branch_misses / branches"},
    {"cache_miss_rate", "cache_misses / cache_references"},
    {0},
};
