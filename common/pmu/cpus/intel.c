/* Intel's performance cores from Skylake on, and its efficiency cores from Alder Lake on. */
#include "common/pmu/cpus/families.h"

#include "common/base/text.h"

/* clang-format off */
#define PAIR(kind, bundle, executed, missed) \
    {kind "_branches", (executed), 0, (bundle)}, {kind "_misses", (missed), 0, (bundle)}
/* clang-format on */

static const struct counter_definition architectural[] = {
    {"precise_branches", 0xc4},
    {"precise_misses", 0xc5},
    {0},
};

/* The second half of each pair that the formulas of a core leave out. */
static const struct formula_definition remainders[] = {
    {"fetch_bandwidth", "max(0, frontend_bound - fetch_latency)"},
    {"machine_clears", "max(0, bad_speculation - branch_mispredicts)"},
    {"core_bound", "max(0, backend_bound - memory_bound)"},
    {"light_operations", "max(0, retiring - heavy_operations)"},
    {0},
};

/* Skylake and Ice Lake, which have no counters made for level 2. */
static const struct counter_definition estimate_counters[] = {
    {"clears", 0x10401c3, 0, 'B'},     {"memory_stalls", 0x140014a3, 0, 'm'},
    {"all_stalls", 0x40004a3, 0, 'm'}, {"one_port_cycles", 0x2a6},
    {"two_port_cycles", 0x4a6},        {0},
};

static const struct formula_definition estimates[] = {
    {"branch_mispredicts", "bad_speculation * branch_misses / (branch_misses + clears)"},
    {"memory_bound", "backend_bound * (memory_stalls + store_stalls) / "
                     "(all_stalls + one_port_cycles + retiring * two_port_cycles + store_stalls)"},
    {0},
};

static const struct counter_definition skylake_counters[] = {
    {"issued_uops", 0x10e, COUNTER_NEVER_ZERO, 'a'},
    {"retired_uops", 0x2c2, COUNTER_NEVER_ZERO, 'a'},
    {"undelivered_uops", 0x19c, COUNTER_NEVER_ZERO},
    {"recovery_cycles", 0x10d},
    {"core_recovery_cycles", 0x20010d},
    {"alone_ticks", 0x23c, 0, 'b'},
    {"ticks", 0x13c, COUNTER_NEVER_ZERO, 'b'},
    {"empty_fetch_cycles", 0x400019c},
    {"fused_instructions", 0x4c2},
    {"store_stalls", 0x40a6},
    PAIR("conditional", 'J', 0x1c4, 0x1c5),
    PAIR("call", 'K', 0x2c4, 0x2c5),
    {"taken_branches", 0x20c4},
    {"precise_branches", 0x4c4},
    {"precise_misses", 0x4c5},
    {0},
};

static const struct counter_definition cascade_lake_returns[] = {PAIR("return", 'R', 0x8c4, 0x8c5),
                                                                 {0}};

static const struct formula_definition skylake_formulas[] = {
    {"core_cycles", "cycles"},
    {"recovery", "recovery_cycles"},
    {"slots", "width * core_cycles"},
    {"frontend_bound", "undelivered_uops / slots"},
    {"retiring", "retired_uops / slots"},
    {"bad_speculation", "(issued_uops - retired_uops + width * recovery) / slots"},
    {"backend_bound", "1 - frontend_bound - (issued_uops + width * recovery) / slots"},
    {"fetch_latency", "empty_fetch_cycles / core_cycles"},
    {"heavy_operations", "(retired_uops + fused_instructions - instructions) / slots"},
    {0},
};

/* A thread has half of the core's cycles, but all of those in which its sibling sleeps. */
static const struct formula_definition skylake_shared_core[] = {
    {"core_cycles", "cycles / 2 * (1 + alone_ticks / ticks)"},
    {"recovery", "core_recovery_cycles / 2"},
    {0},
};

/* On performance cores these take no general counter, and open only in a group led by slots. */
static const struct counter_definition slot_counters[] = {
    {"slots", 0, COUNTER_LEADS | COUNTER_NEVER_ZERO, 's', "slots"},
    {"retiring_slots", 0, 0, 's', "topdown-retiring"},
    {"wasted_slots", 0, 0, 's', "topdown-bad-spec"},
    {"frontend_slots", 0, 0, 's', "topdown-fe-bound"},
    {"backend_slots", 0, 0, 's', "topdown-be-bound"},
    {"heavy_slots", 0, 0, 's', "topdown-heavy-ops"},
    {"mispredict_slots", 0, 0, 's', "topdown-br-mispredict"},
    {"latency_slots", 0, 0, 's', "topdown-fetch-lat"},
    {"memory_slots", 0, 0, 's', "topdown-mem-bound"},
    {0},
};

static const struct formula_definition slot_formulas[] = {
    {"all_slots", "retiring_slots + wasted_slots + frontend_slots + backend_slots"},
    {"retiring", "retiring_slots / all_slots"},
    {"frontend_bound", "frontend_slots / all_slots - dropped"},
    {"backend_bound", "backend_slots / all_slots"},
    {"bad_speculation", "max(0, 1 - retiring - frontend_bound - backend_bound)"},
    {"fetch_latency", "latency_slots / all_slots - dropped"},
    {"branch_mispredicts", "mispredict_slots / all_slots"},
    {"memory_bound", "memory_slots / all_slots"},
    {"heavy_operations", "heavy_slots / all_slots"},
    {"dropped", "dropped_uops / slots"},
    {0},
};

/* Where the event for the correction is not known. */
static const struct formula_definition uncorrected[] = {{"dropped", "0"}, {0}};

static const struct counter_definition ice_lake_counters[] = {
    {"dropped_uops", 0x100d},
    {"clear_count", 0x104010d},
    {"empty_fetch_cycles", 0x500019c},
    {"store_stalls", 0x20040a6},
    {"retired_uops", 0x2c2, COUNTER_NEVER_ZERO, 'a'},
    {"issued_uops", 0x10e, COUNTER_NEVER_ZERO, 'a'},
    {"microcode_uops", 0x3079},
    {"first_decoder_uops", 0x156, 0, 'b'},
    {"first_decoder_cycles", 0x1000156, 0, 'b'},
    {"decoded_uops", 0x479, 0, 'b'},
    {0},
};

static const struct formula_definition ice_lake_formulas[] = {
    {"backend_bound", "backend_slots / all_slots + 5 * clear_count / slots"},
    {"fetch_latency", "(width * empty_fetch_cycles - dropped_uops) / slots"},
    {"heavy_operations", "retired_uops / issued_uops * microcode_uops / slots + "
                         "retiring * (first_decoder_uops - first_decoder_cycles) / decoded_uops"},
    {0},
};

static const struct counter_definition golden_cove_counters[] = {{"dropped_uops", 0x10ad}, {0}};

static const struct counter_definition ice_lake_branches[] = {
    PAIR("conditional", 'J', 0x11c4, 0x11c5),
    PAIR("indirect", 'I', 0x80c4, 0x80c5),
    PAIR("call", 'K', 0x2c4, 0x2c5),
    PAIR("return", 'R', 0x8c4, 0x8c5),
    {"taken_branches", 0x20c4},
    {"precise_branches", 0xc4},
    {"precise_misses", 0xc5},
    {0},
};

static const struct counter_definition efficiency_counters[] = {
    {"frontend_slots", 0x71, COUNTER_NEVER_ZERO},
    {"backend_slots", 0x74, COUNTER_NEVER_ZERO},
    {"wasted_slots", 0x73},
    {"latency_slots", 0x7271},
    {"bandwidth_slots", 0x8d71},
    {"mispredict_slots", 0x473},
    {"clear_slots", 0x373},
    {0},
};

static const struct formula_definition efficiency_formulas[] = {
    {"retiring", "retiring_slots / (width * cycles)"},
    {"frontend_bound", "frontend_slots / (width * cycles)"},
    {"backend_bound", "backend_slots / (width * cycles)"},
    {"bad_speculation", "wasted_slots / (width * cycles)"},
    {"fetch_latency", "latency_slots / (width * cycles)"},
    {"fetch_bandwidth", "bandwidth_slots / (width * cycles)"},
    {"branch_mispredicts", "mispredict_slots / (width * cycles)"},
    {"machine_clears", "clear_slots / (width * cycles)"},
    {0},
};

static const struct counter_definition gracemont_counters[] = {
    {"retiring_slots", 0xc2, COUNTER_NEVER_ZERO},
    PAIR("conditional", 'J', 0x7ec4, 0x7ec5),
    PAIR("indirect", 'I', 0xebc4, 0xebc5),
    PAIR("call", 'K', 0xf9c4, 0xfbc5),
    PAIR("return", 'R', 0xf7c4, 0xf7c5),
    {"taken_branches", 0xc0c4},
    {0},
};

static const struct formula_definition gracemont_formulas[] = {
    {"bad_speculation", "1 - retiring - frontend_bound - backend_bound"},
    {0},
};

static const struct counter_definition crestmont_counters[] = {
    {"retiring_slots", 0x72, COUNTER_NEVER_ZERO},
    {0},
};

static const struct cpu_model ice_lake = {
    "Ice Lake",
    5,
    {slot_counters, ice_lake_counters, estimate_counters, ice_lake_branches, generic_counters},
    {ice_lake_formulas, estimates, slot_formulas, remainders}};
static const struct cpu_model golden_cove = {
    "Intel P-core (Golden Cove or later)",
    6,
    {slot_counters, golden_cove_counters, ice_lake_branches, generic_counters},
    {slot_formulas, remainders}};
static const struct cpu_model other_performance = {"an Intel core without its own table",
                                                   0,
                                                   {slot_counters, architectural, generic_counters},
                                                   {uncorrected, slot_formulas, remainders}};
static const struct cpu_model gracemont = {
    "Intel E-core (Gracemont)",
    5,
    {gracemont_counters, efficiency_counters, architectural, generic_counters},
    {gracemont_formulas, efficiency_formulas}};
static const struct cpu_model crestmont = {
    "Intel E-core (Crestmont)",
    6,
    {crestmont_counters, efficiency_counters, architectural, generic_counters},
    {efficiency_formulas}};
static const struct cpu_model other_efficiency = {"an Intel E-core without its own table",
                                                  0,
                                                  {slot_counters, architectural, generic_counters},
                                                  {uncorrected, slot_formulas}};

static struct cpu_model skylake_model(const struct pmu_record *pmu)
{
    const bool cascade_lake = pmu->model == 0x55 && pmu->stepping >= 5;
    struct cpu_model model = {cascade_lake ? "Cascade Lake" : "Skylake",
                              4,
                              {skylake_counters, estimate_counters,
                               cascade_lake ? cascade_lake_returns : NULL, generic_counters},
                              {NULL, skylake_formulas, estimates, remainders}};
    if (pmu->smt_active && pmu->any_thread)
        model.formulas[0] = skylake_shared_core;
    else if (pmu->smt_active)
        model.caveat = "These shares are approximate: SMT is on and the core's other thread could "
                       "not be counted, so slots that it took count as backend bound. Record as "
                       "root, on bare metal, to correct that.";
    return model;
}

#define MODEL_IS(pmu, ...)                                     \
    (memchr((const uint8_t[]){__VA_ARGS__}, (int)(pmu)->model, \
            sizeof((const uint8_t[]){__VA_ARGS__})) != NULL)

struct cpu_model intel_model(const struct pmu_record *pmu)
{
    if (pmu->vendor != VENDOR_INTEL)
        return (struct cpu_model){0};
    const bool efficient =
        string_equal(pmu->name, "cpu_atom") || string_equal(pmu->name, "cpu_lowpower");
    if (pmu->family == 6) {
        if (MODEL_IS(pmu, 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6, 0x55))
            return skylake_model(pmu);
        if (MODEL_IS(pmu, 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7))
            return ice_lake;
        if (MODEL_IS(pmu, 0x8f, 0xcf, 0xad, 0xae))
            return golden_cove;
        if (MODEL_IS(pmu, 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xbe))
            return efficient || pmu->model == 0xbe ? gracemont : golden_cove;
        if (MODEL_IS(pmu, 0xaa, 0xac, 0xaf))
            return efficient || pmu->model == 0xaf ? crestmont : golden_cove;
    }
    return efficient ? other_efficiency : other_performance;
}
