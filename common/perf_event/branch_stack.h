/* Decodes the branch stack of a sample. A pure function: any bytes are safe to give it. */
#pragma once

#include "common/format/counter_records.h"

struct taken_branch {
    uint64_t address;
    enum branch_kind kind;
    bool mispredicted;
    uint64_t weight; /* how many taken branches it stands for */
};

typedef void taken_branch_visitor(void *context, const struct taken_branch *branch);

/*
 * `entries` is an array of struct perf_branch_entry, which share the sample's period between them.
 * Those that do not say whether they were predicted are passed over.
 */
void branch_stack_decode(struct bytes entries, uint64_t period, taken_branch_visitor *visit,
                         void *context);
