/*
 * Arm's Neoverse cores, and any other with the architectural events. The driver opens every event
 * number, and those that the core lacks read zero, so optional events are taken from sysfs.
 */
#include "common/pmu/cpus/families.h"

#define ARM 0x41
#define HISILICON 0x48
#define MICROSOFT 0x6d
#define PHYTIUM 0x70
#define AMPERE 0xc0
#define ANY_PART 0

const struct counter_definition arm_counters[] = {
    {"cycles", 0x11, COUNTER_NEVER_ZERO},
    {"instructions", 0x08, COUNTER_NEVER_ZERO},
    {"branches", 0, COUNTER_NEVER_ZERO, 'B', "br_retired"},
    {"branches", 0, COUNTER_NEVER_ZERO, 'B', "br_pred"},
    {"branch_misses", 0, COUNTER_NEVER_ZERO, 'B', "br_mis_pred_retired"},
    {"branch_misses", 0, COUNTER_NEVER_ZERO, 'B', "br_mis_pred"},
    {"taken_branches", .sysfs = "pc_write_retired"},
    {"frontend_stalls", 0, COUNTER_NEVER_ZERO, .sysfs = "stall_frontend"},
    {"backend_stalls", 0, COUNTER_NEVER_ZERO, .sysfs = "stall_backend"},
    {"cache_references", 0, COUNTER_NEVER_ZERO, 'C', "l1d_cache"},
    {"cache_misses", 0, 0, 'C', "l1d_cache_refill"},
    {0},
};

/* By number, since kernels before 5.10 have no names for them. */
static const struct counter_definition slot_counters[] = {
    {"retired_ops", 0x3a, COUNTER_NEVER_ZERO, 'a'},
    {"speculated_ops", 0x3b, COUNTER_NEVER_ZERO, 'a'},
    {"stalled_slots", 0x3f, COUNTER_NEVER_ZERO, 'a'},
    {"speculative_misses", 0x10},
    {"frontend_slots", 0x3e, COUNTER_NEVER_ZERO},
    {"backend_slots", 0x3d, COUNTER_NEVER_ZERO},
    {0},
};

static const struct counter_definition third_generation_counters[] = {
    {"flush_stalls", 0x8162},
    {"frontend_stalls", 0x23, COUNTER_NEVER_ZERO, 'b'},
    {"frontend_memory_stalls", 0x8158, 0, 'b'},
    {"frontend_core_stalls", 0x8160, 0, 'b'},
    {"backend_stalls", 0x24, COUNTER_NEVER_ZERO, 'c'},
    {"backend_memory_stalls", 0x8164, 0, 'c'},
    {"backend_core_stalls", 0x816a, 0, 'c'},
    /* Immediate branches: the conditional ones, and jumps and calls that hardly ever miss. */
    {"conditional_misses", 0x8111},
    {"return_hits", 0x8114, 0, 'd'},
    {"return_misses", 0x8115, 0, 'd'},
    {"indirect_hits", 0x8116, 0, 'e'},
    {"indirect_misses", 0x8117, 0, 'e'},
    {0},
};

/* A core differs in how many of the slots that look stalled were really lost to a flush. */
static const struct formula_definition slot_formulas[] = {
    {"slots", "width * cycles"},
    {"issued", "1 - (stalled_slots - phantom_slots) / slots"},
    {"retiring", "issued * retired_ops / speculated_ops"},
    {"bad_speculation", "issued - retiring + frontend_flushed + backend_flushed"},
    {"frontend_bound", "(frontend_slots - phantom_slots) / slots - frontend_flushed"},
    {"backend_bound", "backend_slots / slots - backend_flushed"},
    {"phantom_slots", "0"},
    {"frontend_flushed", "0"},
    {"backend_flushed", "0"},
    {0},
};

static const struct formula_definition second_generation[] = {
    {"frontend_flushed", "speculative_misses / cycles"},
    {"backend_flushed", "3 * speculative_misses / cycles"},
    {0},
};

/* Before r0p3, N2 counts one stalled frontend slot too many in every cycle. */
static const struct formula_definition n2_erratum[] = {{"phantom_slots", "cycles"}, {0}};

static const struct formula_definition v1[] = {
    {"frontend_flushed", "4 * speculative_misses / cycles"},
    {0},
};

static const struct formula_definition third_generation[] = {
    {"frontend_flushed", "flush_stalls / cycles"},
    {"frontend_mem_bound", "frontend_bound * frontend_memory_stalls / frontend_stalls"},
    {"frontend_core_bound", "frontend_bound * frontend_core_stalls / frontend_stalls"},
    {"memory_bound", "backend_bound * backend_memory_stalls / backend_stalls"},
    {"core_bound", "backend_bound * backend_core_stalls / backend_stalls"},
    {"return_branches", "return_hits + return_misses"},
    {"indirect_branches", "indirect_hits + indirect_misses"},
    {0},
};

/* Erratum AC03_CPU_29 spoils the counts of all stalled slots and of the frontend's. */
static const struct formula_definition ampere_one[] = {
    {"retiring", "retired_ops / slots"},
    {"bad_speculation", "(speculated_ops - retired_ops) / slots"},
    {"frontend_bound", "1 - retiring - bad_speculation - backend_bound"},
    {0},
};

/* One without a width has no table, and the first that matches counts. */
static const struct core {
    uint32_t implementer, part;
    const char *name;
    uint32_t width;
    const struct formula_definition *formulas;
    const struct counter_definition *counters;
} cores[] = {
    {ARM, 0xd49, "Neoverse N2", 5, second_generation},
    {MICROSOFT, 0xd49, "Cobalt 100", 5, second_generation},
    {ARM, 0xd40, "Neoverse V1", 8, v1},
    {ARM, 0xd4f, "Neoverse V2", 8, second_generation},
    {ARM, 0xd8e, "Neoverse N3", 5, third_generation, third_generation_counters},
    {ARM, 0xd84, "Neoverse V3", 10, third_generation, third_generation_counters},
    {AMPERE, 0xac3, "AmpereOne", 4, ampere_one},
    {AMPERE, 0xac4, "AmpereOne X", 4, ampere_one},
    {ARM, 0xd0c, "Neoverse N1"},
    {HISILICON, 0xd02, "Kunpeng (hip09)"},
    {HISILICON, 0xd03, "Kunpeng (part 0xd03)"},
    {HISILICON, 0xd06, "Kunpeng (hip12)"},
    {HISILICON, 0xd22, "Kunpeng (part 0xd22)"},
    {HISILICON, 0xd45, "Kunpeng (part 0xd45)"},
    {HISILICON, ANY_PART, "an unknown Kunpeng"},
    {PHYTIUM, 0x303, "Phytium FTC310"},
    {PHYTIUM, 0x660, "Phytium FTC660"},
    {PHYTIUM, 0x661, "Phytium FTC661"},
    {PHYTIUM, 0x662, "Phytium FTC662"},
    {PHYTIUM, 0x663, "Phytium FTC663"},
    {PHYTIUM, 0x664, "Phytium FTC664"},
    {PHYTIUM, 0x862, "Phytium FTC862"},
    {PHYTIUM, ANY_PART, "an unknown Phytium core"},
};

static bool has_n2_erratum(uint64_t midr)
{
    return MIDR_PART(midr) == 0xd49 && (MIDR_IMPLEMENTER(midr) == MICROSOFT ||
                                        (MIDR_VARIANT(midr) == 0 && MIDR_REVISION(midr) < 3));
}

static const struct core *find_core(uint64_t midr)
{
    static const struct core unknown = {.name = "an unknown Arm core"};
    for (const struct core *core = cores; core < cores + ARRAY_COUNT(cores); core++) {
        if (core->implementer == MIDR_IMPLEMENTER(midr) &&
            (core->part == MIDR_PART(midr) || core->part == ANY_PART))
            return core;
    }
    return &unknown;
}

struct cpu_model arm_model(const struct pmu_record *pmu)
{
    if (pmu->vendor != VENDOR_ARM)
        return (struct cpu_model){0};
    const struct core *core = find_core(pmu->midr);
    if (core->width)
        return (struct cpu_model){
            core->name,
            core->formulas == ampere_one && pmu->slots ? pmu->slots : core->width,
            {slot_counters, core->counters, arm_counters},
            {has_n2_erratum(pmu->midr) ? n2_erratum : NULL, core->formulas, slot_formulas},
        };
    if (!pmu->slots)
        return (struct cpu_model){core->name, 0, {arm_counters}};
    return (struct cpu_model){
        core->name,
        pmu->slots,
        {slot_counters, arm_counters},
        {slot_formulas},
        .caveat = "This core has no table of its own, so the slots lost while it recovers from a "
                  "mispredict count as stalls, and bad speculation is understated."};
}
