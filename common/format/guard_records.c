#include "common/format/guard_records.h"

/* clang-format off */
#define R struct guard_coverage_record
const struct schema guard_coverage_schema = SCHEMA(RECORD_GUARD_COVERAGE, R,
    FIELD(R, mode), FIELD(R, allocations), FIELD(R, guarded), FIELD(R, without_room),
    FIELD(R, too_large), FIELD(R, lost_errors));
#undef R

#define R struct memory_error_record
const struct schema memory_error_schema = SCHEMA(RECORD_MEMORY_ERROR, R,
    TIME_FIELD(R, time_ns), FIELD(R, thread), FIELD(R, kind), FIELD(R, access), FIELD(R, moment),
    FIELD(R, count), MEASURE_FIELD(R, size_bytes), FIELD(R, offset_bytes), FIELD(R, access_stack),
    FIELD(R, alloc_stack), FIELD(R, free_stack));
#undef R
/* clang-format on */
