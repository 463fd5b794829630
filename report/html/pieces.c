#include "report/html/pieces.h"

#include "report/html/digits.h"

#define FIRST_MERGE_COUNT 65536
/* At about 8 bytes each, more would make a page that nobody can mail. */
#define MOST_TIMED_SUMS 1000000

static int compare_sums(const void *left, const void *right)
{
    const struct piece_sum *a = left, *b = right;
    return COMPARE(key_pair(a->stack, a->thread), key_pair(b->stack, b->thread))
               ?: COMPARE(key_pair(a->when, 2U * a->label + a->stitched),
                          key_pair(b->when, 2U * b->label + b->stitched));
}

static void merge_equal(struct measure_pieces *pieces)
{
    vector_sort(&pieces->sums, compare_sums);
    struct piece_sum *sums = pieces->sums.items;
    size_t count = 0;
    for (size_t i = 0; i < pieces->sums.count; i++) {
        if (count && compare_sums(&sums[count - 1], &sums[i]) == 0)
            cost_add(&sums[count - 1].cost, sums[i].cost);
        else
            sums[count++] = sums[i];
    }
    pieces->merged_count = pieces->sums.count = count;
}

static void merge(struct measure_pieces *pieces)
{
    merge_equal(pieces);
    if (pieces->sums.count <= MOST_TIMED_SUMS || !pieces->steps.count)
        return;
    pieces->was_too_large = true;
    pieces->steps.count = 0;
    VECTOR_EACH (sum, &pieces->sums)
        sum->when = 0;
    merge_equal(pieces);
}

static uint32_t when_of(struct measure_pieces *pieces, const struct cost_piece *piece)
{
    const struct time_window span = {piece->start_ns, piece->start_ns + piece->span_ns};
    const size_t step = steps_index(&pieces->steps, span.from_ns);
    if (!piece->span_ns || step == steps_index(&pieces->steps, span.to_ns - 1))
        return (uint32_t)step;
    return (uint32_t)pieces->steps.count + interner_add(&pieces->spans, &span, sizeof(span)) - 1;
}

static uint32_t label_of(struct measure_pieces *pieces, const struct cost_piece *piece)
{
    if (!piece->subject || piece->hidden)
        return 0;
    const struct piece_label label = {
        interner_add(&pieces->subjects, piece->subject, strlen(piece->subject)), piece->site};
    return interner_add(&pieces->labels, &label, sizeof(label));
}

static void add_piece(void *context, const struct cost_piece *piece)
{
    struct measure_pieces *pieces = context;
    vector_push(&pieces->sums,
                (struct piece_sum){piece->hidden ? STACK_EMPTY : piece->stack, piece->thread,
                                   when_of(pieces, piece), label_of(pieces, piece),
                                   piece->stitched && !piece->hidden, piece->cost});
    if (pieces->sums.count >= MAX(2 * pieces->merged_count, FIRST_MERGE_COUNT))
        merge(pieces);
}

static void add_timeless(void *context, uint32_t stack, uint32_t thread, struct cost cost)
{
    add_piece(context, &(struct cost_piece){stack, thread, cost});
}

/* What --focus and --ignore hide comes as one sum, which is of no thread. */
static void add_without_times(struct measure_pieces *pieces, const struct query *query,
                              const struct stack_costs *costs)
{
    const struct cost hidden = {costs->base.samples - costs->shown.samples,
                                costs->base.weight - costs->shown.weight};
    pieces->steps.count = 0;
    pieces->measure->each(pieces->measure, query, add_timeless, pieces);
    pieces->by_thread = !hidden.samples && !hidden.weight;
    if (!pieces->by_thread)
        add_timeless(pieces, STACK_EMPTY, 0, hidden);
}

struct error *measure_pieces_init(struct measure_pieces *pieces, const struct query *query,
                                  const struct measure *measure, struct steps steps)
{
    *pieces = (struct measure_pieces){measure, .steps = steps, .by_thread = true};
    AUTO_COSTS struct stack_costs costs;
    TRY(stack_costs_collect(&costs, query, measure));
    if (measure->each_piece)
        measure->each_piece(measure, query, add_piece, pieces);
    else
        add_without_times(pieces, query, &costs);
    merge(pieces);
    return NULL;
}

void measure_pieces_deinit(struct measure_pieces *pieces)
{
    vector_deinit(&pieces->sums);
    interner_deinit(&pieces->spans);
    interner_deinit(&pieces->labels);
    interner_deinit(&pieces->subjects);
}

static void append_spans(const struct measure_pieces *pieces, struct buffer *text)
{
    const uint32_t count = pieces->steps.count ? (uint32_t)pieces->spans.keys.count : 0;
    digits_append(text, count);
    for (uint32_t number = 1; number <= count; number++) {
        const struct time_window *span = interner_key(&pieces->spans, number);
        digits_append(text, span->from_ns);
        digits_append(text, span->to_ns - span->from_ns);
    }
}

void measure_pieces_append(const struct measure_pieces *pieces, const struct stack_set *stacks,
                           struct buffer *text)
{
    append_spans(pieces, text);
    digits_append(text, pieces->sums.count);
    uint64_t last_rank = 0, single_weight = 0;
    VECTOR_EACH (sum, &pieces->sums) {
        const uint64_t rank = stack_set_rank(stacks, sum->stack);
        const bool repeats = sum->cost.weight == sum->cost.samples * single_weight;
        digits_append(text, 4 * (rank - last_rank) + UINT64_C(2) * sum->stitched + repeats);
        digits_append(text, sum->thread);
        if (pieces->steps.count)
            digits_append(text, sum->when);
        if (pieces->labels.keys.count)
            digits_append(text, sum->label);
        digits_append(text, sum->cost.samples);
        if (!repeats)
            digits_append(text, sum->cost.weight);
        single_weight = sum->cost.samples == 1 ? sum->cost.weight : single_weight;
        last_rank = rank;
    }
}
