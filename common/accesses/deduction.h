/*
 * Works out which data a CPU sample was held up by, from its registers and the code around it. What
 * the code says is remembered, so most samples cost two look-ups and a sum.
 */
#pragma once

#include "common/accesses/sink.h"
#include "common/operands/culprit.h"
#include "common/operands/stride.h"

struct sampled_place {
    struct culprit culprit;
    struct stride stride;
    uint32_t routine;           /* an index plus 1; 0 if the code is not known */
    uint64_t function_start;    /* without a routine, the place itself */
    uint32_t sample_count;      /* until the stride has been looked for */
    uint32_t stack, loop_stack; /* in this segment; or 0 */
};

/* Set the first two, and zero the rest. */
struct deduction {
    struct tracker *tracker;
    const struct arch *arch;

    struct id_map place_numbers, routine_numbers;
    VECTOR(struct sampled_place) places;
    VECTOR(struct routine) routines;
    size_t used_bytes;
};

/* It may be used again afterwards. */
void deduction_deinit(struct deduction *deduction);
void deduction_begin_segment(struct deduction *deduction);

/*
 * For the samples of one event. It must be in user code, and its stack was the tracker's last.
 * Fills in what the instruction tells. False if no load or store is to blame.
 */
bool deduction_apply(struct deduction *deduction, const struct raw_stack *sample,
                     struct pending_access *access);
