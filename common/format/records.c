#include "common/format/records.h"

/* clang-format off */
#define R struct header_record
const struct schema header_schema = SCHEMA(RECORD_HEADER, R,
    FIELD(R, recorder), FIELD(R, arch), FIELD(R, host), FIELD(R, kernel), FIELD(R, cpu_model),
    FIELD(R, cpu_count), FIELD(R, start_unix_ns), FIELD(R, target_kind), FIELD(R, target),
    LIST_FIELD(R, command, string_schema), FIELD(R, scope), FIELD(R, call_graph), FIELD(R, embed),
    FIELD(R, stack_copy_bytes), FIELD(R, converted_from), FIELD(R, lacks));
#undef R

#define R struct event_record
const struct schema event_schema = SCHEMA(RECORD_EVENT, R,
    FIELD(R, id), FIELD(R, name), FIELD(R, role), FIELD(R, frequency_hz), FIELD(R, period),
    FIELD(R, leaf_only), FIELD(R, unit), FIELD(R, flags));
#undef R

#define R struct event_total
static const struct schema event_total_schema = SCHEMA(0, R,
    FIELD(R, event), FIELD(R, count), FIELD(R, enabled_ns), FIELD(R, running_ns));
#undef R

#define R struct status_record
const struct schema status_schema = SCHEMA(RECORD_STATUS, R,
    TIME_FIELD(R, time_ns), MEASURE_FIELD(R, cpu_time_ns), MEASURE_FIELD(R, user_time_ns),
    FIELD(R, lost_samples), FIELD(R, shed_samples), FIELD(R, throttled_ns), FIELD(R, paused_ns),
    MEASURE_FIELD(R, recorder_cpu_ns), LIST_FIELD(R, totals, event_total_schema),
    FIELD(R, cost_ns), FIELD(R, call_cost_ns));
#undef R

#define R struct note_record
const struct schema note_schema = SCHEMA(RECORD_NOTE, R, FIELD(R, code), FIELD(R, message));
#undef R

#define R struct end_record
const struct schema end_schema = SCHEMA(RECORD_END, R,
    FIELD(R, reason), MEASURE_FIELD(R, exit_status), FIELD(R, run), FIELD(R, usage.wall_ns),
    FIELD(R, usage.minor_faults), FIELD(R, usage.major_faults), FIELD(R, usage.switches),
    FIELD(R, usage.peak_resident_bytes));
#undef R

#define R struct thread_record
const struct schema thread_schema = SCHEMA(RECORD_THREAD, R,
    FIELD(R, id), FIELD(R, pid), FIELD(R, tid), FIELD(R, name), FIELD(R, process));
#undef R

#define R struct module_record
const struct schema module_schema = SCHEMA(RECORD_MODULE, R,
    FIELD(R, id), FIELD(R, kind), FIELD(R, path), FIELD(R, build_id), FIELD(R, has_offsets));
#undef R
/* clang-format on */
