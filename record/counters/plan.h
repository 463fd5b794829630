/* Chooses the counters that a core's formulas need, and packs them into groups that fit its PMU. */
#pragma once

#include "common/pmu/cpus/cpu_model.h"
#include "common/pmu/machine.h"

struct planned_group {
    VECTOR(struct perf_event_attr) attrs;
    string_vector names;
    size_t cycles; /* its index: 0, or 1 where the kernel wants another leader */
};

struct pmu_plan {
    const struct pmu *pmu;
    const u32_vector *cpus;   /* NULL for all */
    struct pmu_record record; /* but for its id */
    struct cpu_model model;
    bool has_tree; /* all of level 1 is counted; otherwise the plain rates are */
    VECTOR(struct planned_group) groups;
};

/* Whether the PMU can count all these at once. */
typedef bool group_test(const struct pmu *pmu, const struct perf_event_attr *attrs, size_t count);

struct plan_request {
    uint32_t topdown_level; /* 0 for none */
    bool branches;
    group_test *fits;
};

/* What the PMU cannot count is left out, so there may be no group. */
void pmu_plan_init(struct pmu_plan *plan, const struct machine *machine, const struct pmu *pmu,
                   const struct plan_request *request);
void pmu_plan_deinit(struct pmu_plan *plan);

/* Whether every counter that a formula or count needs is in a group. */
bool pmu_plan_covers(const struct pmu_plan *plan, const char *name);
/* Encodes one of the model's counters. False if it has none of that name, or the kernel lacks it.
 */
bool pmu_plan_encode(const struct pmu_plan *plan, const char *name, struct perf_event_attr *attr);
