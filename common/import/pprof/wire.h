/* The outermost fields of a profile, which can be told apart without protobuf-c. */
#pragma once

#include "common/base/cursor.h"

enum profile_field {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_SAMPLE,
    FIELD_MAPPING,
    FIELD_LOCATION,
    FIELD_FUNCTION,
    FIELD_TEXT,
    FIELD_DROP_FRAMES,
    FIELD_KEEP_FRAMES,
    FIELD_START,
    FIELD_DURATION,
    FIELD_PERIOD_TYPE,
    FIELD_PERIOD,
    FIELD_COMMENT,
    FIELD_DEFAULT_TYPE,
    FIELD_DOCUMENTATION,
};

struct wire_field {
    uint64_t number;
    bool is_counted; /* it has bytes, and not a value */
    uint64_t value;
    struct bytes bytes;
};

enum wire_step {
    WIRE_FIELD,
    WIRE_END,
    WIRE_CUT,
    WIRE_MALFORMED
};

enum wire_step wire_next_field(struct cursor *cursor, struct wire_field *field);

/* The format has no signature: this goes by whether the first fields are a profile's. */
bool pprof_recognise(struct bytes file);
