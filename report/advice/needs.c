#include "report/advice/needs.h"

/* From here on a function has been disassembled anyway. */
#define LEAST_HOT_PCT 20

static bool has_samples(struct evidence *evidence)
{
    return evidence->has_samples;
}

static bool has_code(struct evidence *evidence)
{
    const struct profile *profile = evidence->profile;
    for (size_t rank = 0; rank < evidence->hot.count; rank++) {
        const struct function_match *hot = &evidence->hot.items[rank];
        const uint32_t module = profile->functions.items[hot->function].module;
        if (evidence_pct(evidence, hot->self) < LEAST_HOT_PCT)
            break;
        if (profile->modules.items[module].kind == MODULE_ELF && !evidence_listing(evidence, rank))
            return false;
    }
    return true;
}

static bool has_load(struct evidence *evidence)
{
    return evidence->is_whole && evidence_load(evidence);
}

/* perf's context switches tell how long threads waited, but not for what. */
static bool has_locks(struct evidence *evidence)
{
    return evidence_off_cpu(evidence) && !input_is_converted(evidence->profile->inputs.items);
}

static bool has_branches(struct evidence *evidence)
{
    return evidence->charges.branch_source;
}

static bool has_topdown(struct evidence *evidence)
{
    return evidence_topdown(evidence);
}

static bool has_heap(struct evidence *evidence)
{
    return profile_has_heap(evidence->profile);
}

const struct need need_samples = {"100 samples of CPU time", NULL, has_samples};
const struct need need_code = {"the hot functions' code, and objdump", NULL, has_code};
const struct need need_load = {"the system's load, of one run and unfiltered", NULL, has_load};
const struct need need_locks = {"krecord --locks", "--locks", has_locks};
const struct need need_branches = {"krecord --branches", "--branches", has_branches};
const struct need need_topdown = {"krecord --topdown", "--topdown", has_topdown};
const struct need need_heap = {"krecord --heap", "--heap", has_heap};
