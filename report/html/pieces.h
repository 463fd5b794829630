/*
 * A measure summed by stack, thread and step of the timeline. That is enough to give, for any run
 * of steps and any threads, the sums that --time, --pid and --tid would.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/interner.h"
#include "common/profile/stack_set.h"
#include "common/query/costs.h"
#include "common/query/steps.h"

struct piece_sum {
    uint32_t stack; /* STACK_EMPTY for what only counts towards the base */
    uint32_t thread;
    uint32_t when;       /* a step; or past those, a span that lies in several */
    uint32_t label : 31; /* its number; or 0 */
    uint32_t stitched : 1;
    struct cost cost;
};

struct piece_label {
    uint32_t subject; /* its number */
    uint32_t site;
};

struct measure_pieces {
    const struct measure *measure;
    struct steps steps; /* none, if it cannot be narrowed by time */
    bool by_thread;
    bool was_too_large;            /* to keep the times */
    VECTOR(struct piece_sum) sums; /* by rising stack */
    struct interner spans;         /* of struct time_window */
    struct interner labels;        /* of struct piece_label */
    struct interner subjects;

    size_t merged_count; /* private */
};

/* An ERROR_NO_DATA if there is none of it. Initialises the pieces even then. */
MUST_CHECK struct error *measure_pieces_init(struct measure_pieces *pieces,
                                             const struct query *query,
                                             const struct measure *measure, struct steps steps);
void measure_pieces_deinit(struct measure_pieces *pieces);

/*
 * As digits.h has them: the spans, then the sums, each list after its length. A span is its start
 * and its length. A sum is
 *
 *     4 * (its stack's rank in `stacks`, less that of the sum before) + 2 * stitched + repeats
 *     thread, when (if there are steps), label (if there are labels), samples, weight
 *
 * With `repeats` the weight is left out: each sample weighs what the last single one did.
 */
void measure_pieces_append(const struct measure_pieces *pieces, const struct stack_set *stacks,
                           struct buffer *text);
