#include "common/format/network_records.h"

/* clang-format off */
#define R struct packet_drop
static const struct schema drop_schema = SCHEMA(0, R,
    FIELD(R, reason), FIELD(R, count), FIELD(R, stack), FIELD(R, counter), FIELD(R, device),
    FIELD(R, protocol), FIELD(R, local), FIELD(R, peer), FIELD(R, thread), FIELD(R, limit));
#undef R

#define R struct drops_record
const struct schema drops_schema = SCHEMA(RECORD_DROPS, R,
    TIME_FIELD(R, from_ns), TIME_FIELD(R, to_ns), FIELD(R, source), FIELD(R, uncounted),
    MEASURE_FIELD(R, sent_segments), MEASURE_FIELD(R, packets),
    LIST_FIELD(R, drops, drop_schema));
#undef R

#define R struct load_test_record
const struct schema load_test_schema = SCHEMA(RECORD_LOAD_TEST, R,
    FIELD(R, test), FIELD(R, target), FIELD(R, place), FIELD(R, device), FIELD(R, tool),
    FIELD(R, block_bytes), FIELD(R, depth), FIELD(R, duration_ns), MEASURE_FIELD(R, bytes),
    MEASURE_FIELD(R, operations), MEASURE_FIELD(R, p50_ns), MEASURE_FIELD(R, p99_ns),
    MEASURE_FIELD(R, retransmissions));
#undef R
/* clang-format on */

const char *const load_test_names[LOAD_TEST_COUNT] = {"sequential-read",
                                                      "sequential-write",
                                                      "random-read",
                                                      "random-write",
                                                      "single-read",
                                                      "sync",
                                                      "send",
                                                      "receive"};
