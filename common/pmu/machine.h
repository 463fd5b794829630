/*
 * A machine's performance-monitoring units, as /sys and /proc describe them. Nothing here opens an
 * event, so a directory tree can stand in for any machine.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/vector.h"
#include "common/cli/suggest.h"
#include "common/pmu/cpus/cpu_identity.h"

#include <linux/perf_event.h>

struct pmu {
    const char *name;
    const char *directory;
    uint32_t type;
    bool is_core;            /* it counts what a CPU executes */
    u32_vector cpus;         /* those it serves; empty for all */
    struct cpu_identity cpu; /* of a core PMU's cores */
    string_vector events;    /* the names that sysfs gives, sorted */
};

struct machine {
    struct arena arena;
    const char *root;
    VECTOR(struct pmu) pmus; /* the core PMUs first, and of those the fastest cores' */
    size_t core_count;       /* 0 without counters; above 1 on hybrid parts */
    bool is_virtual;         /* known to be */
    bool smt_active;
};

/* `root` is put before /sys and /proc. NULL is this machine, or the tree in $KPROF_MACHINE_ROOT. */
void machine_init(struct machine *machine, const char *root);
void machine_deinit(struct machine *machine);
#define AUTO_MACHINE CLEANUP(machine_deinit)

/* NULL if there is a core PMU; else why there is none, and what to do about it. */
MUST_CHECK struct error *machine_require_pmu(const struct machine *machine);
const struct pmu *machine_find_pmu(const struct machine *machine, const char *name);

/* For event_request.cpus: NULL where the PMU serves every CPU. */
const u32_vector *machine_pmu_cpus(const struct machine *machine, const struct pmu *pmu);
/* A generic hardware or cache event, addressed to one core PMU. */
struct perf_event_attr pmu_generic_event(const struct pmu *pmu, uint32_t type, uint64_t config);

bool pmu_has_event(const struct pmu *pmu, const char *name);
void pmu_offer_events(const struct pmu *pmu, struct suggestion *suggestion);
/* The number in the PMU's caps/NAME, or 0. */
uint64_t pmu_capability(const struct pmu *pmu, const char *name);
