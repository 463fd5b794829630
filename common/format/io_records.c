#include "common/format/io_records.h"

/* clang-format off */
#define R struct io_target_record
const struct schema io_target_schema = SCHEMA(RECORD_IO_TARGET, R,
    FIELD(R, id), FIELD(R, kind), FIELD(R, name), FIELD(R, local), FIELD(R, device),
    FIELD(R, disk));
#undef R

#define R struct io_tally
static const struct schema tally_item = SCHEMA(0, R,
    FIELD(R, thread), FIELD(R, stack), FIELD(R, target), FIELD(R, operation), FIELD(R, flags),
    FIELD(R, size_class), FIELD(R, calls), FIELD(R, bytes), FIELD(R, wait_ns), FIELD(R, longest_ns),
    FIELD(R, first_us), FIELD(R, span_us), LIST_FIELD(R, histogram, u64_schema));
#undef R

#define R struct io_calls_record
const struct schema io_calls_schema = SCHEMA(RECORD_IO_CALLS, R,
    TIME_FIELD(R, from_ns), FIELD(R, lost_calls), LIST_FIELD(R, tallies, tally_item));
#undef R

#define R struct io_bypass_record
const struct schema io_bypass_schema = SCHEMA(RECORD_IO_BYPASS, R,
    FIELD(R, bypass), FIELD(R, path));
#undef R

#define R struct disk_requests
static const struct schema requests_item = SCHEMA(0, R,
    FIELD(R, operation), FIELD(R, count), FIELD(R, bytes), FIELD(R, wait_ns));
#undef R

#define R struct disk_load
static const struct schema disk_item = SCHEMA(0, R,
    FIELD(R, name), FIELD(R, device), FIELD(R, busy_ns), LIST_FIELD(R, requests, requests_item));
#undef R

#define R struct io_disks_record
const struct schema io_disks_schema = SCHEMA(RECORD_IO_DISKS, R,
    TIME_FIELD(R, from_ns), TIME_FIELD(R, to_ns), LIST_FIELD(R, disks, disk_item));
#undef R
/* clang-format on */
