/* Merges the kernel's sums into the tallies of one record. A zeroed batch is empty. */
#pragma once

#include "common/base/interner.h"
#include "common/format/writer.h"
#include "record/io/callers.h"

struct io_tally_key {
    uint32_t thread, stack, target;
    uint32_t operation, flags, size_class;
};

struct io_batch {
    struct interner keys;
    VECTOR(struct io_sum) sums; /* their times are the recording's */
};

void io_batch_deinit(struct io_batch *batch);
/* Divides the sum among the origins, by their samples. Nothing is lost to rounding. */
void io_batch_add(struct io_batch *batch, struct io_tally_key key, const struct io_sum *sum,
                  const struct io_origin *origins, size_t origin_count);
/* No call is taken to have ended before earliest_ns. */
void io_batch_write(const struct io_batch *batch, struct writer *writer, uint64_t earliest_ns,
                    uint64_t lost_calls);
