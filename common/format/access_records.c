#include "common/format/access_records.h"

/* clang-format off */
#define R struct access_row
static const struct schema access_row_schema = SCHEMA(0, R,
    TIME_FIELD(R, time_ns), FIELD(R, thread), MEASURE_FIELD(R, cpu), FIELD(R, stack),
    FIELD(R, address), FIELD(R, flags), FIELD(R, level), MEASURE_FIELD(R, latency_cycles),
    MEASURE_FIELD(R, source_code), MEASURE_FIELD(R, weight));
#undef R

#define R struct accesses_record
const struct schema accesses_schema = SCHEMA(RECORD_ACCESSES, R,
    FIELD(R, source), LIST_FIELD(R, rows, access_row_schema));
#undef R
/* clang-format on */
