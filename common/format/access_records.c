#include "common/format/access_records.h"

/* clang-format off */
#define R struct access_row
static const struct schema access_row_schema = SCHEMA(0, R,
    TIME_FIELD(R, time_ns), FIELD(R, thread), MEASURE_FIELD(R, cpu), FIELD(R, stack),
    FIELD(R, address), FIELD(R, flags), FIELD(R, level), MEASURE_FIELD(R, latency_cycles),
    MEASURE_FIELD(R, source_code), MEASURE_FIELD(R, weight), FIELD(R, object), FIELD(R, offset),
    FIELD(R, size_bytes), FIELD(R, gap), FIELD(R, sample_stack), FIELD(R, stride_bytes),
    FIELD(R, loop_stack), MEASURE_FIELD(R, node), MEASURE_FIELD(R, cpu_node));
#undef R

#define R struct accesses_record
const struct schema accesses_schema = SCHEMA(RECORD_ACCESSES, R,
    FIELD(R, source), LIST_FIELD(R, rows, access_row_schema));
#undef R

#define R struct data_capture_record
const struct schema data_capture_schema = SCHEMA(RECORD_DATA_CAPTURE, R,
    MEASURE_FIELD(R, line_bytes), MEASURE_FIELD(R, node_count));
#undef R

#define R struct data_object_entry
static const struct schema object_entry_schema = SCHEMA(0, R,
    FIELD(R, kind), FIELD(R, module), FIELD(R, stack), FIELD(R, start), FIELD(R, size_bytes),
    FIELD(R, shared_inode), FIELD(R, name));
#undef R

#define R struct data_objects_record
const struct schema data_objects_schema = SCHEMA(RECORD_DATA_OBJECTS, R,
    FIELD(R, first_object), LIST_FIELD(R, objects, object_entry_schema));
#undef R

#define R struct data_part
static const struct schema part_schema = SCHEMA(0, R,
    FIELD(R, parent), FIELD(R, offset), FIELD(R, size_bytes), FIELD(R, element_bytes),
    FIELD(R, name));
#undef R

#define R struct data_variables_record
const struct schema data_variables_schema = SCHEMA(RECORD_DATA_VARIABLES, R,
    FIELD(R, module), LIST_FIELD(R, parts, part_schema));
#undef R
/* clang-format on */
