#include "common/format/counter_records.h"

/* clang-format off */
#define R struct pmu_record
const struct schema pmu_schema = SCHEMA(RECORD_PMU, R,
    FIELD(R, id), FIELD(R, name), FIELD(R, vendor), FIELD(R, family), FIELD(R, model),
    FIELD(R, stepping), FIELD(R, midr), FIELD(R, slots), FIELD(R, smt_active),
    FIELD(R, any_thread), FIELD(R, topdown_level));
#undef R

#define R struct counter_item
static const struct schema counter_item_schema = SCHEMA(0, R,
    FIELD(R, name), FIELD(R, type), FIELD(R, config));
#undef R

#define R struct counter_group_record
const struct schema counter_group_schema = SCHEMA(RECORD_COUNTER_GROUP, R,
    FIELD(R, id), FIELD(R, pmu), LIST_FIELD(R, counters, counter_item_schema));
#undef R

#define R struct count_row
static const struct schema count_row_schema = SCHEMA(0, R,
    FIELD(R, group), FIELD(R, thread), FIELD(R, stack), MEASURE_FIELD(R, cpu),
    FIELD(R, enabled_ns), FIELD(R, running_ns), LIST_FIELD(R, counts, u64_schema));
#undef R

#define R struct counts_record
const struct schema counter_totals_schema = SCHEMA(RECORD_COUNTER_TOTALS, R,
    TIME_FIELD(R, from_ns), TIME_FIELD(R, to_ns), LIST_FIELD(R, rows, count_row_schema));
const struct schema counter_shares_schema = SCHEMA(RECORD_COUNTER_SHARES, R,
    TIME_FIELD(R, from_ns), TIME_FIELD(R, to_ns), LIST_FIELD(R, rows, count_row_schema));
#undef R

#define R struct branch_source_record
const struct schema branch_source_schema = SCHEMA(RECORD_BRANCH_SOURCE, R, FIELD(R, source));
#undef R

#define R struct branch_site_row
static const struct schema branch_site_row_schema = SCHEMA(0, R,
    FIELD(R, stack), FIELD(R, thread), FIELD(R, kind), FIELD(R, executed),
    FIELD(R, mispredicted), FIELD(R, sightings));
#undef R

#define R struct branch_sites_record
const struct schema branch_sites_schema = SCHEMA(RECORD_BRANCH_SITES, R,
    TIME_FIELD(R, from_ns), TIME_FIELD(R, to_ns), FIELD(R, enabled_ns), FIELD(R, running_ns),
    MEASURE_FIELD(R, instructions), LIST_FIELD(R, sites, branch_site_row_schema));
#undef R
/* clang-format on */
