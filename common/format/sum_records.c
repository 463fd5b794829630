#include "common/format/sum_records.h"

/* clang-format off */
#define R struct indexed_chunk
static const struct schema indexed_chunk_schema = SCHEMA(0, R,
    FIELD(R, size_bytes), FIELD(R, content_bytes), LIST_FIELD(R, types, u32_schema));
#undef R

#define R struct index_record
const struct schema index_schema = SCHEMA(RECORD_INDEX, R,
    FIELD(R, checksum), LIST_FIELD(R, chunks, indexed_chunk_schema));
#undef R

#define R struct summed_frame
const struct schema summed_frame_schema = SCHEMA(0, R,
    FIELD(R, module), FIELD(R, function), LIST_FIELD(R, inlined, u32_schema));
#undef R

#define R struct summed_frames_record
const struct schema summed_frames_schema = SCHEMA(RECORD_SUMMED_FRAMES, R,
    LIST_FIELD(R, frames, summed_frame_schema));
#undef R

#define R struct summed_stacks_record
const struct schema summed_stacks_schema = SCHEMA(RECORD_SUMMED_STACKS, R, FIELD(R, batch));
#undef R

#define R struct sums_record
const struct schema sums_schema = SCHEMA(RECORD_SUMS, R,
    FIELD(R, event), FIELD(R, samples), FIELD(R, periods), FIELD(R, idle_periods),
    FIELD(R, largest_period), FIELD(R, last_ns), FIELD(R, weight_per_period),
    FIELD(R, weights_by_stack), FIELD(R, stitched_by_stack), FIELD(R, periods_by_frame));
#undef R
/* clang-format on */
