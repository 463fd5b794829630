/* What perf noted of the machine and the run: its "features", from sections or from records. */
#pragma once

#include "common/base/interner.h"
#include "common/import/perf/layout.h"

struct listed_build {
    struct bytes id;
    bool is_ambiguous; /* the path stood for several builds */
};

/* Where sched:sched_switch has its fields. */
struct switch_format {
    bool is_known;
    uint32_t previous_tid, previous_state, next_tid;
};

/* A zeroed one knows nothing: its strings are NULL. */
struct perf_facts {
    const char *host, *kernel, *version, *arch, *cpu_model;
    const char *cpu_id; /* on Arm, the MIDR */
    uint32_t ibs_type;  /* of the PMU for IBS ops; or 0 */
    uint32_t cpu_count;
    uint32_t line_bytes;       /* the longest of its caches' */
    string_vector command;     /* perf's own */
    string_vector event_names; /* in the order of the events */
    bool is_directory;
    uint64_t reference_unix_ns, reference_clock_ns; /* one moment on both clocks; or 0 */
    struct switch_format switch_format;
    struct bytes kernel_build_id;

    struct interner build_paths;
    VECTOR(struct listed_build) builds; /* by the paths' numbers, less 1 */
    struct arena arena;
};

void perf_facts_deinit(struct perf_facts *facts);

/* What is malformed or of no use stays unknown. Nothing points into the bytes afterwards. */
void perf_facts_add_feature(struct perf_facts *facts, uint64_t feature, struct bytes bytes);
void perf_facts_add_build(struct perf_facts *facts, struct bytes record);

/* Its id is empty if the path is not listed. */
struct listed_build perf_facts_build(const struct perf_facts *facts, const char *path);
/* A copy of the text up to its first NUL, cut to a sane length. */
const char *perf_facts_keep(struct perf_facts *facts, struct bytes text);
/* Whether the host name and the kernel release are this machine's. */
bool perf_facts_are_of_this_host(const struct perf_facts *facts);
