/* AMD Zen, and Hygon. An event's highest four bits go to bits 32 to 35 of the config. */
#include "common/pmu/cpus/families.h"

static const struct counter_definition zen_counters[] = {
    {"cycles", 0x76, COUNTER_NEVER_ZERO},
    {"return_branches", 0xc8, 0, 'R'},
    {"return_misses", 0xc9, 0, 'R'},
    {0},
};

static const struct counter_definition zen2_branches[] = {
    {"conditional_branches", 0xd1, COUNTER_NEVER_ZERO, 'J'},
    {"conditional_misses", 0xd2, 0, 'J'},
    {"indirect_misses", 0xca},
    {0},
};

static const struct counter_definition zen3_branches[] = {
    {"conditional_branches", 0xd1, COUNTER_NEVER_ZERO, 'J'},
    {"conditional_misses", 0x1000000c7, 0, 'J'},
    {"indirect_branches", 0xcc, 0, 'I'},
    {"indirect_misses", 0xca, 0, 'I'},
    {0},
};

static const struct counter_definition slot_counters[] = {
    {"dispatched_ops", 0x7aa, COUNTER_NEVER_ZERO, 'a'},
    {"retired_ops", 0xc1, COUNTER_NEVER_ZERO, 'a'},
    {"frontend_slots", 0x1000001a0, COUNTER_NEVER_ZERO},
    {"backend_slots", 0x100001ea0, COUNTER_NEVER_ZERO},
    {"sibling_slots", 0x1000060a0},
    {"load_waits", 0xa2d6, 0, 'b'},
    {"completion_waits", 0x2d6, 0, 'b'},
    {"microcoded_ops", 0x1000000c2},
    /* Zen 3's branch stack does not mark mispredicts, so this starts with Zen 4. */
    {"taken_branches", 0xc4},
    {0},
};

static const struct counter_definition zen4_counters[] = {
    {"empty_fetch_cycles", 0x1060001a0},
    {"restarts", 0x96, 0, 'B'},
    {0},
};

static const struct counter_definition zen5_counters[] = {
    {"empty_fetch_cycles", 0x1080001a0},
    {"restarts", 0x19f, 0, 'B'},
    {0},
};

static const struct formula_definition slot_formulas[] = {
    {"slots", "width * cycles"},
    {"frontend_bound", "frontend_slots / slots"},
    {"backend_bound", "backend_slots / slots"},
    {"smt_contention", "sibling_slots / slots"},
    {"retiring", "retired_ops / slots"},
    {"bad_speculation", "(dispatched_ops - retired_ops) / slots"},

    {"fetch_latency", "empty_fetch_cycles / cycles"},
    {"fetch_bandwidth", "frontend_bound - fetch_latency"},
    {"branch_mispredicts", "bad_speculation * branch_misses / (branch_misses + restarts)"},
    {"machine_clears", "bad_speculation - branch_mispredicts"},
    {"memory_bound", "backend_bound * load_waits / completion_waits"},
    {"core_bound", "backend_bound - memory_bound"},
    {"heavy_operations", "microcoded_ops / slots"},
    {"light_operations", "retiring - heavy_operations"},
    {0},
};

static const struct cpu_model hygon = {"Hygon", 0, {generic_counters}};
static const struct cpu_model zen1 = {"Zen 1", 0, {zen_counters, zen2_branches, generic_counters}};
static const struct cpu_model zen2 = {"Zen 2", 0, {zen_counters, zen2_branches, generic_counters}};
static const struct cpu_model zen3 = {"Zen 3", 0, {zen_counters, zen3_branches, generic_counters}};
static const struct cpu_model zen4 = {
    "Zen 4",
    6,
    {slot_counters, zen4_counters, zen_counters, zen3_branches, generic_counters},
    {slot_formulas}};
static const struct cpu_model zen5 = {
    "Zen 5",
    8,
    {slot_counters, zen5_counters, zen_counters, zen3_branches, generic_counters},
    {slot_formulas}};

static const struct range {
    uint32_t family, first_model, last_model;
    const struct cpu_model *model;
} ranges[] = {
    {0x17, 0x30, 0x4f, &zen2}, {0x17, 0x60, 0x7f, &zen2},  {0x17, 0x90, 0x91, &zen2},
    {0x17, 0xa0, 0xaf, &zen2}, {0x19, 0x00, 0x0f, &zen3},  {0x19, 0x20, 0x5f, &zen3},
    {0x19, 0x10, 0x1f, &zen4}, {0x19, 0x60, 0xaf, &zen4},  {0x1a, 0x00, 0x2f, &zen5},
    {0x1a, 0x40, 0x4f, &zen5}, {0x1a, 0x60, 0x7f, &zen5},  {0x17, 0x00, 0x2f, &zen1},
    {0x17, 0x50, 0x5f, &zen1}, {0x18, 0x00, 0xff, &hygon},
};

struct cpu_model amd_model(const struct pmu_record *pmu)
{
    for (const struct range *range = ranges; range < ranges + ARRAY_COUNT(ranges); range++) {
        if (pmu->vendor == VENDOR_AMD && pmu->family == range->family &&
            pmu->model >= range->first_model && pmu->model <= range->last_model)
            return *range->model;
    }
    return (struct cpu_model){0};
}
