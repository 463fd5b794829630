/*
 * Puts records in the order of their times. perf empties the CPUs' rings one after another, and
 * marks the end of each round; no later record is older than the newest of the round before that.
 */
#pragma once

#include "common/base/vector.h"
#include "common/import/perf/stream.h"

/* Past either, the older half goes ahead without waiting for its round to end. */
#define ORDER_RECORD_LIMIT (1024 * 1024)
#define ORDER_COPY_LIMIT_BYTES (256 * MIB)

struct waiting_record {
    uint64_t clock_ns;
    uint64_t serial;
    const uint8_t *data;
    uint16_t size;
    bool is_copy;
};

/* Set the first two, and zero the rest. */
struct record_order {
    void (*deliver)(void *context, struct bytes record);
    void *context;
    uint64_t late_count; /* of records that came after their turn because of the limits */

    VECTOR(struct waiting_record) waiting;
    size_t copied_bytes;
    uint64_t serial, newest_ns, safe_ns, forced_ns;
};

/* Delivers all that is left, and frees it. */
void record_order_finish(struct record_order *order);

/* A record with the time 0 is delivered at once. */
void record_order_add(struct record_order *order, const struct stored_record *record,
                      uint64_t clock_ns);
void record_order_end_round(struct record_order *order);
