#include "common/pmu/branch_names.h"

static const struct {
    const char *name;
    const char *caveat;
} sources[] = {
    [BRANCH_SOURCE_COUNTS] = {"counts", "The CPU counted mispredicts, but did not tell where."},
    [BRANCH_SOURCE_SKID] = {"skid", "Estimated from samples that skid: each lands some "
                                    "instructions after its branch, so look just before the "
                                    "place shown, or at what jumps there."},
    [BRANCH_SOURCE_PRECISE] = {"precise", "Estimated from precise samples, which name the branch "
                                          "itself."},
    [BRANCH_SOURCE_STACK] = {"branch-stack",
                             "Estimated from the CPU's branch stack, which holds taken branches "
                             "only: a branch that fell through is in neither count."},
    [BRANCH_SOURCE_SIMULATED] = {"simulated",
                                 "These figures are simulated by valgrind, whose predictor is far "
                                 "simpler than a CPU's: branches on random data miss on both, but "
                                 "a CPU learns long patterns that this model does not."},
    [BRANCH_SOURCE_SPE] = {"spe", "Estimated from Arm SPE, which names the branch itself, taken or "
                                  "not. Most cores count returns as indirect, and calls as jumps."},
    [BRANCH_SOURCE_IBS] = {"ibs", "Estimated from AMD IBS, which names the branch itself, or the "
                                  "comparison fused with it. Of the kinds it tells only returns."},
};

const char *branch_source_name(enum branch_source source)
{
    return sources[source].name;
}

const char *branch_source_caveat(enum branch_source source)
{
    return sources[source].caveat;
}

const char *branch_kind_name(enum branch_kind kind)
{
    static const char *const names[BRANCH_KIND_COUNT] = {
        [BRANCH_CONDITIONAL] = "conditional",
        [BRANCH_INDIRECT] = "indirect",
        [BRANCH_CALL] = "call",
        [BRANCH_RETURN] = "return",
        [BRANCH_JUMP] = "jump",
    };
    return names[kind];
}
