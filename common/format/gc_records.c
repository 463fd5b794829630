#include "common/format/gc_records.h"

/* clang-format off */
#define R struct gc_pause
static const struct schema pause_schema = SCHEMA(0, R,
    TIME_FIELD(R, time_ns), FIELD(R, pause_ns), FIELD(R, count), FIELD(R, flags),
    FIELD(R, collector), FIELD(R, cause), MEASURE_FIELD(R, before_bytes),
    MEASURE_FIELD(R, after_bytes));
#undef R

#define R struct gc_pauses_record
const struct schema gc_pauses_schema = SCHEMA(RECORD_GC_PAUSES, R,
    FIELD(R, thread), TIME_FIELD(R, from_ns), TIME_FIELD(R, to_ns),
    LIST_FIELD(R, pauses, pause_schema));
#undef R
/* clang-format on */
