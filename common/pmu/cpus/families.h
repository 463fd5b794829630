/*
 * The CPU families, one file each. Recordings refer to counters by name, so a name must keep its
 * meaning; formulas may be corrected at any time.
 *
 * Three counters are only ever sampled, and a CPU has them only if it can be trusted with that:
 * "taken_branches" for its branch stack, "precise_branches" and "precise_misses" for exact samples.
 */
#pragma once

#include "common/pmu/cpus/cpu_identity.h"
#include "common/pmu/cpus/cpu_model.h"

/* Gives a model without a name for a CPU of another family. */
typedef struct cpu_model model_finder(const struct pmu_record *pmu);
model_finder kunpeng_model, arm_model, intel_model, amd_model;

extern const struct counter_definition generic_counters[], arm_counters[];
/* Every model has these after its own. */
extern const struct formula_definition generic_formulas[];
