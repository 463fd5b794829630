/*
 * One operation that the CPU picked and followed through its pipeline, as Arm's SPE and AMD's IBS
 * do. Unlike a sample of a counter, it names the very instruction, and tells what became of it.
 */
#pragma once

#include "common/format/access_records.h"

struct sampled_operation {
    uint64_t ip;
    bool in_kernel;
    bool retired;

    bool is_branch;
    bool mispredicted;
    enum branch_kind kind;

    /* Its flags are 0 unless it loads or stores at a known address. Where and when is not set. */
    struct access_row access;

    uint64_t ticks; /* of the system counter; or 0 */
    uint32_t tid;   /* or 0 */
};

/* How a CPU's number for the source of a load translates. Zeroed for one that means nothing. */
struct data_source {
    enum access_level level;
    uint32_t flags;
};
