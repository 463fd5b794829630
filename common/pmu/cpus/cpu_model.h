/*
 * What is known of one kind of core: its counters, and the formulas over them. The recorder uses a
 * model to choose events, and the readers to turn counts into figures. The tables are in cpus/.
 *
 * A formula gives a metric of metrics.h, a branch count, or an intermediate value. The branch
 * counts are "branches" and "branch_misses", and "KIND_branches" and "KIND_misses" for each kind;
 * a counter may bear such a name itself. Formulas may also use "width", the slots in a cycle.
 */
#pragma once

#include "common/format/counter_records.h"
#include "common/pmu/cpus/formula.h"

enum counter_flag {
    COUNTER_GENERIC = 1 << 0,    /* `config` is one of the kernel's PERF_COUNT_HW_* */
    COUNTER_NEVER_ZERO = 1 << 1, /* any program makes it count, so zero means that it is dead */
    COUNTER_LEADS = 1 << 2,      /* the others of its bundle open only in a group that it leads */
};

struct counter_definition {
    const char *name;
    uint64_t config;
    uint32_t flags;
    char bundle; /* those with the same letter are compared, so should share a group */
    const char
        *sysfs; /* if set, the kernel's name for it: that gives the config, or it is absent */
};

struct formula_definition {
    const char *name;
    const char *formula;
};

#define MODEL_TABLES 5

/* Each table ends with a zeroed entry. Of several entries with one name, the first counts. */
struct cpu_model {
    const char *name;
    uint32_t width;
    const struct counter_definition *counters[MODEL_TABLES];
    const struct formula_definition *formulas[MODEL_TABLES];
    const char *caveat; /* a sentence on why its figures are approximate; or NULL */
};

/* A CPU without tables of its own gets the kernel's generic events. */
struct cpu_model cpu_model_find(const struct pmu_record *pmu);

/* The counters of all its tables in turn; NULL after the last. */
const struct counter_definition *cpu_model_counter_at(const struct cpu_model *model, size_t index);
/* These two give NULL if there is none. */
const struct counter_definition *cpu_model_counter(const struct cpu_model *model, const char *name);
const char *cpu_model_formula(const struct cpu_model *model, const char *name);

/* The value of a formula or a counter. `count` is asked for each counter that it rests on. */
double cpu_model_evaluate(const struct cpu_model *model, const char *name, name_resolver *count,
                          void *context);
