/*
 * What may follow the END of a large recording, so that it is read faster. All of it can be worked
 * out from the other records, and readers that pass over it lose only time.
 */
#pragma once

#include "common/format/container.h"
#include "common/format/schema.h"

struct indexed_chunk {
    uint32_t size_bytes;
    uint32_t content_bytes;
    LIST(uint32_t) types;
};

/* In the last chunk of a file. It lists all the others, and vouches for the sums in them. */
struct index_record {
    uint64_t checksum; /* of all the bytes before its chunk */
    LIST(struct indexed_chunk) chunks;
};

/* All the frames that differ only in their addresses and lines. */
struct summed_frame {
    uint32_t module;
    uint32_t function;
    LIST(uint32_t) inlined; /* innermost first */
};

/* Their ids are 1, 2 and so on. */
struct summed_frames_record {
    LIST(struct summed_frame) frames;
};

struct summed_stacks_record {
    struct bytes batch; /* as in RECORD_STACKS, of summed frames */
};

/* What all the samples of one event come to. */
struct sums_record {
    uint32_t event;
    uint64_t samples;
    uint64_t periods;
    uint64_t idle_periods;
    uint64_t largest_period;
    uint64_t last_ns;
    uint64_t weight_per_period; /* the bits of a double */
    /* Each holds three varints an entry: its id less the one before, samples, and an amount. */
    struct bytes weights_by_stack;
    struct bytes stitched_by_stack; /* the part of those */
    struct bytes periods_by_frame;  /* that was sampled; empty for a clock */
};

extern const struct schema summed_frame_schema;
extern const struct schema index_schema, summed_frames_schema, summed_stacks_schema, sums_schema;
