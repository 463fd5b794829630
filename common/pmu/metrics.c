#include "common/pmu/metrics.h"

/* clang-format off */
const struct metric topdown_metrics[] = {
    {1, "retiring", "Retiring",
     "the core does useful work, so only fewer or wider instructions will make it faster"},
    {2, "light_operations", "Light operations",
     "the core runs simple instructions well; execute fewer of them, or vectorise"},
    {2, "heavy_operations", "Heavy operations",
     "instructions expand into many operations, as gathers, string moves and denormals do"},

    {1, "bad_speculation", "Bad speculation",
     "the core throws away work that it began on a wrong guess, mostly at branches"},
    {2, "branch_mispredicts", "Branch mispredicts",
     "the core guesses branches wrongly and throws the work away; make them predictable, or "
     "branchless"},
    {3, "indirect_branch", "Indirect branches",
     "jumps through pointers and tables go to targets that the core cannot foresee"},
    {3, "push_branch", "Calls", "calls go to targets that the core cannot foresee"},
    {3, "pop_branch", "Returns",
     "returns are mispredicted, as after very deep recursion or a switch of stacks"},
    {3, "other_branch", "Conditional and other",
     "conditions depend on data that the core cannot foresee; sort the data, or go branchless"},
    {2, "machine_clears", "Machine clears",
     "the pipeline is flushed, as when threads write to one cache line or code is modified"},
    {3, "nuke_flush", "Memory ordering", "loads run ahead of stores that they depend on"},
    {3, "other_flush", "Other flushes", "the pipeline is flushed for other reasons than ordering"},

    {1, "frontend_bound", "Frontend bound",
     "the core waits for instructions; make the hot code smaller and straighter"},
    {2, "fetch_latency", "Fetch latency",
     "no instructions arrive at all, after misses in the instruction cache or TLB, or a redirect"},
    {3, "itlb_misses", "Instruction TLB misses",
     "the hot code spans too many pages; order it by profile, or put it on huge pages"},
    {3, "icache_misses", "Instruction cache misses",
     "the hot code does not fit the cache; inline less, or order it by profile"},
    {3, "mispredict_flushes", "Refill after mispredicts",
     "fetching starts afresh after each mispredicted branch"},
    {3, "ooo_flushes", "Refill after clears", "fetching starts afresh after each machine clear"},
    {3, "static_predictor_flushes", "Unknown branches",
     "there are more branches than the predictor can remember"},
    {2, "fetch_bandwidth", "Fetch bandwidth",
     "instructions arrive too few at a time, as in code with many taken branches"},
    {2, "frontend_mem_bound", "Instruction memory",
     "the core waits for the instruction cache or TLB; make the hot code smaller"},
    {2, "frontend_core_bound", "Instruction flow",
     "fetching is held up by redirects and by the branch predictor"},

    {1, "backend_bound", "Backend bound", "instructions wait for data or for an execution unit"},
    {2, "memory_bound", "Memory bound",
     "the core waits for loads and stores; touch less memory, and in order"},
    {3, "l1_bound", "L1 cache",
     "loads wait although they hit the first cache, as in chains of pointers"},
    {3, "l2_bound", "L2 cache", "the data does not fit the first cache; work in smaller blocks"},
    {3, "mem_bound", "L3 and memory",
     "loads miss the core's own caches; shrink the data, or read it in order"},
    {3, "store_bound", "Stores", "stores queue up, as when threads write to one cache line"},
    {2, "core_bound", "Core bound",
     "instructions wait for each other or for a busy unit; shorten the chains of dependence"},
    {3, "divider", "Divider", "divisions and square roots keep the divider busy"},
    {3, "fsu_stall", "Floating point and SIMD", "the floating-point and vector units are busy"},
    {3, "ports_utilization", "Execution ports",
     "too few instructions are independent to keep the units busy"},
    {3, "sync_stall", "Serialisation", "barriers and system instructions drain the pipeline"},
    {3, "rob_stall", "Reorder buffer full", "a slow instruction holds up all that follow it"},
    {3, "ptag_stall", "No free register", "every physical register is in use"},
    {3, "saveopq_stall", "Operation queue full", "the queue of saved operations is full"},
    {3, "pc_buf_stall", "PC buffer full", "too many branches are in flight"},

    {1, "smt_contention", "SMT contention",
     "the core's other hardware thread takes the slots; give this one a core of its own"},
    {0},
};
/* clang-format on */

const struct rate plain_rates[] = {
    {"ipc", "Instructions a cycle", "instructions/cycle", false},
    {"frontend_stall_share", "Frontend stalls", "% of cycles", true},
    {"backend_stall_share", "Backend stalls", "% of cycles", true},
    {"branch_miss_rate", "Branch mispredicts", "% of branches", true},
    {"cache_miss_rate", "Cache misses", "% of references", true},
    {0},
};

const struct metric *metric_parent(const struct metric *metric)
{
    if (metric->level == 1)
        return NULL;
    const struct metric *parent = metric;
    while (parent->level >= metric->level)
        parent--;
    return parent;
}
