/* A synthetic recording, made up from a seed, together with what it is known to hold. */
#pragma once

#include "common/format/batches.h"
#include "common/format/schema.h"

#define SYNTHETIC_FUNCTIONS 12

struct synthetic_plan {
    uint64_t seed;
    size_t samples;
    size_t samples_per_chunk;
    uint64_t period_ns;
    const char *host;
};

struct synthetic {
    int fd; /* a memory file */
    char path[32];
    VECTOR(struct sample) samples;
    u64_vector chunk_ends;           /* in bytes */
    u64_vector samples_by_chunk_end; /* how many had been written by then */
    /* Function N is called "fN". */
    uint64_t self[SYNTHETIC_FUNCTIONS], total[SYNTHETIC_FUNCTIONS];
};

/* Its stacks recurse, hold inlined calls, and are sometimes truncated. */
void synthetic_init(struct synthetic *recording, struct synthetic_plan plan);
void synthetic_deinit(struct synthetic *recording);
#define AUTO_SYNTHETIC CLEANUP(synthetic_deinit)
