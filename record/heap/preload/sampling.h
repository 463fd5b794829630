/*
 * Samples fall on the bytes that a thread allocates as a Poisson process, so no pattern in the
 * program can hide from them. All is in integers, which leaves the floating-point state alone.
 */
#pragma once

#include "record/heap/preload/shared.h"

/* What one counted block stands for. */
struct block_weight {
    uint64_t parts; /* of a count: see COUNT_PARTS */
    uint64_t bytes;
};

/* The bytes until the next sample; at least 1. */
uint64_t sampling_gap(uint64_t *random, uint64_t interval_bytes);
/* A block is sampled with the chance 1 - exp(-size / interval), and weighs the inverse of that. */
struct block_weight sampling_weight(uint64_t size, uint64_t interval_bytes);
