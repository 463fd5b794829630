/* HiSilicon's Kunpeng 920 (hip08, TSV110). Its successors count otherwise, and are left to arm.c.
 */
#include "common/pmu/cpus/families.h"

#define HISILICON 0x48
#define PART_TSV110 0xd01

static const struct counter_definition counters[] = {
    {"instructions", 0x08, COUNTER_NEVER_ZERO, 'a'},
    {"speculated_instructions", 0x1b, COUNTER_NEVER_ZERO, 'a'},
    {"empty_fetch_slots", 0x2014, COUNTER_NEVER_ZERO, 'a'},

    {"empty_fetch_cycles", 0x201d},
    {"speculative_misses", 0x10, 0, 'b'},
    {"order_flushes", 0x2013, 0, 'b'},
    {"issue_stalls", 0x7001, COUNTER_NEVER_ZERO, 'c'},
    {"load_stalls", 0x7004, 0, 'c'},
    {"store_stalls", 0x7005, 0, 'c'},

    {"l1_miss_stalls", 0x7006, 0, 'd'},
    {"l2_miss_stalls", 0x7007, 0, 'd'},
    {"divider_stalls", 0x7002},
    {"fsu_stalls", 0x7003},
    {"l2i_tlb_accesses", 0x30, 0, 'e'},
    {"l2i_tlb_refills", 0x2e, 0, 'e'},
    {"l2i_accesses", 0x27, 0, 'f'},
    {"l2i_refills", 0x28, 0, 'f'},
    {"static_predictions", 0x1001},
    {"nuke_flushes", 0x2012},
    /* Older tables give 0x1014, 0x1018 and 0x100c for calls and returns. Those are wrong. */
    {"indirect_misses", 0x1010, 0, 'g'},
    {"blr_misses", 0x1013, 0, 'g'},
    {"bl_misses", 0x1016, 0, 'g'},
    {"return_misses", 0x100d, 0, 'g'},
    {"sync_stalls", 0x2010},
    {"rob_stalls", 0x2004},
    {"pc_buffer_stalls", 0x2005},
    {"save_queue_stalls", 0x201e},
    {"tag_stalls_1", 0x2006},
    {"tag_stalls_2", 0x2007},
    {"tag_stalls_3", 0x2008},
    {0},
};

static const struct formula_definition formulas[] = {
    {"frontend_bound", "empty_fetch_slots / (width * cycles)"},
    {"bad_speculation", "(speculated_instructions - instructions) / (width * cycles)"},
    {"retiring", "instructions / (width * cycles)"},
    {"backend_bound", "1 - frontend_bound - bad_speculation - retiring"},

    {"fetch_latency", "empty_fetch_cycles / cycles"},
    {"fetch_bandwidth", "frontend_bound - fetch_latency"},
    {"branch_mispredicts",
     "bad_speculation * speculative_misses / (speculative_misses + order_flushes)"},
    {"machine_clears", "bad_speculation - branch_mispredicts"},
    /*
     * The vendor's formulas give shares of cycles here. A stalled cycle need not lose all its
     * slots, so those exceed backend bound; it is divided in their proportions instead.
     */
    {"memory_bound", "backend_bound * (load_stalls + store_stalls) / issue_stalls"},
    {"core_bound", "backend_bound - memory_bound"},

    /* Guesses at the cycles that each event costs. They overlap, so they are scaled down to fit. */
    {"itlb_cost", "15 * (l2i_tlb_accesses - l2i_tlb_refills) + 100 * l2i_tlb_refills"},
    {"icache_cost", "15 * (l2i_accesses - l2i_refills) + 100 * l2i_refills"},
    {"flush_cost", "5 * (speculative_misses + order_flushes + static_predictions)"},
    {"fetch_cost", "max(empty_fetch_cycles, itlb_cost + icache_cost + flush_cost)"},
    {"itlb_misses", "fetch_latency * itlb_cost / fetch_cost"},
    {"icache_misses", "fetch_latency * icache_cost / fetch_cost"},
    {"mispredict_flushes", "fetch_latency * 5 * speculative_misses / fetch_cost"},
    {"ooo_flushes", "fetch_latency * 5 * order_flushes / fetch_cost"},
    {"static_predictor_flushes", "fetch_latency * 5 * static_predictions / fetch_cost"},

    {"call_misses", "blr_misses + bl_misses"},
    {"indirect_branch", "branch_mispredicts * indirect_misses / speculative_misses"},
    {"push_branch", "branch_mispredicts * call_misses / speculative_misses"},
    {"pop_branch", "branch_mispredicts * return_misses / speculative_misses"},
    {"other_branch", "branch_mispredicts - indirect_branch - push_branch - pop_branch"},
    {"nuke_flush", "machine_clears * nuke_flushes / order_flushes"},
    {"other_flush", "machine_clears - nuke_flush"},

    {"l1_bound", "backend_bound * (load_stalls - l1_miss_stalls) / issue_stalls"},
    {"l2_bound", "backend_bound * (l1_miss_stalls - l2_miss_stalls) / issue_stalls"},
    {"mem_bound", "backend_bound * l2_miss_stalls / issue_stalls"},
    {"store_bound", "backend_bound * store_stalls / issue_stalls"},
    {"divider", "backend_bound * divider_stalls / issue_stalls"},
    {"fsu_stall", "backend_bound * fsu_stalls / issue_stalls"},
    {"ports_utilization", "core_bound - divider - fsu_stall"},

    /* A resource also fills up behind a slow load, so only core bound's part of it counts. */
    {"sync_stall", "core_bound * sync_stalls / issue_stalls"},
    {"rob_stall", "core_bound * rob_stalls / issue_stalls"},
    {"ptag_stall", "core_bound * (tag_stalls_1 + tag_stalls_2 + tag_stalls_3) / issue_stalls"},
    {"saveopq_stall", "core_bound * save_queue_stalls / issue_stalls"},
    {"pc_buf_stall", "core_bound * pc_buffer_stalls / issue_stalls"},
    {0},
};

struct cpu_model kunpeng_model(const struct pmu_record *pmu)
{
    if (pmu->vendor != VENDOR_ARM || MIDR_IMPLEMENTER(pmu->midr) != HISILICON ||
        MIDR_PART(pmu->midr) != PART_TSV110)
        return (struct cpu_model){0};
    return (struct cpu_model){"Kunpeng 920", 4, {counters, arm_counters}, {formulas}};
}
