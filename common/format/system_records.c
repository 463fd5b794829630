#include "common/format/system_records.h"

/* clang-format off */
#define R struct cpu_place
static const struct schema cpu_place_item = SCHEMA(0, R,
    FIELD(R, cpu), MEASURE_FIELD(R, core), MEASURE_FIELD(R, package), MEASURE_FIELD(R, node));
#undef R

#define R struct numa_node
static const struct schema numa_node_item = SCHEMA(0, R,
    FIELD(R, node), MEASURE_FIELD(R, memory_bytes));
#undef R

#define R struct system_layout_record
const struct schema system_layout_schema = SCHEMA(RECORD_SYSTEM_LAYOUT, R,
    LIST_FIELD(R, cpus, cpu_place_item), LIST_FIELD(R, nodes, numa_node_item),
    MEASURE_FIELD(R, memory_bytes), MEASURE_FIELD(R, swap_bytes), MEASURE_FIELD(R, allowed_cpus),
    MEASURE_FIELD(R, quota_millicpus), LIST_FIELD(R, features, string_schema));
#undef R

#define R struct cpu_ticks
static const struct schema cpu_ticks_item = SCHEMA(0, R,
    FIELD(R, cpu), FIELD(R, ticks[CPU_USER]), FIELD(R, ticks[CPU_SYSTEM]),
    FIELD(R, ticks[CPU_INTERRUPT]), FIELD(R, ticks[CPU_STEAL]), FIELD(R, ticks[CPU_IO_WAIT]),
    FIELD(R, ticks[CPU_IDLE]));
#undef R

#define R struct system_sample_record
const struct schema system_sample_schema = SCHEMA(RECORD_SYSTEM_SAMPLE, R,
    FIELD(R, time_us), FIELD(R, interval_us), LIST_FIELD(R, values, measure_schema),
    LIST_FIELD(R, cpus, cpu_ticks_item), FIELD(R, data_kib));
#undef R
/* clang-format on */
