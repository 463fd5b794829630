#include "common/format/heap_records.h"

/* clang-format off */
#define R struct heap_capture_record
const struct schema heap_capture_schema = SCHEMA(RECORD_HEAP_CAPTURE, R,
    FIELD(R, source), FIELD(R, measured), FIELD(R, interval_bytes));
#undef R

#define R struct heap_site_entry
static const struct schema site_item = SCHEMA(0, R,
    FIELD(R, stack), FIELD(R, thread), FIELD(R, size_class), FIELD(R, flags), FIELD(R, class_name));
#undef R

#define R struct heap_sites_record
const struct schema heap_sites_schema = SCHEMA(RECORD_HEAP_SITES, R,
    FIELD(R, heap), FIELD(R, source), FIELD(R, first_site), LIST_FIELD(R, sites, site_item));
#undef R

#define R struct heap_change
static const struct schema change_item = SCHEMA(0, R,
    FIELD(R, site_step), FIELD(R, alloc_count), FIELD(R, alloc_bytes), FIELD(R, kept_count),
    FIELD(R, kept_bytes), FIELD(R, temporary_count), FIELD(R, above_bytes));
#undef R

#define R struct heap_changes_record
const struct schema heap_changes_schema = SCHEMA(RECORD_HEAP_CHANGES, R,
    FIELD(R, heap), FIELD(R, flags), TIME_FIELD(R, from_ns), TIME_FIELD(R, to_ns),
    MEASURE_FIELD(R, peak_bytes), MEASURE_FIELD(R, anonymous_bytes),
    LIST_FIELD(R, changes, change_item));
#undef R

#define R struct heap_leak
static const struct schema leak_item = SCHEMA(0, R,
    FIELD(R, site), FIELD(R, count), FIELD(R, bytes), FIELD(R, indirect_bytes));
#undef R

#define R struct heap_scan_record
const struct schema heap_scan_schema = SCHEMA(RECORD_HEAP_SCAN, R,
    FIELD(R, heap), TIME_FIELD(R, time_ns), FIELD(R, other_threads),
    LIST_FIELD(R, leaks, leak_item));
#undef R
/* clang-format on */
