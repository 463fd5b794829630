#include "report/views/summary_trust.h"

#include "common/base/text.h"
#include "common/profile/trust.h"
#include "common/query/costs.h"

#define LARGE_WAIT_CUT_PCT 10

struct trust_row {
    const char *measure;
    struct real_cell pct;
    const char *remedy;
};

static const struct column columns[] = {
    DATA_COLUMN(trust_row, measure, COLUMN_TEXT),
    DATA_COLUMN(trust_row, pct, COLUMN_PERCENT),
    DATA_COLUMN(trust_row, remedy, COLUMN_TEXT),
};

static const struct {
    const char *name;
    size_t offset; /* in struct trust */
    double large_pct;
    const char *remedy;
    const char *perf_remedy; /* for a perf.data file, where it differs */
} measures[] = {
    {"lost", offsetof(struct trust, lost_pct), 1,
     "The kernel dropped samples because krecord fell behind. Record with a lower -F, or allow "
     "larger rings: krecord --check says how.",
     "The kernel dropped samples because perf fell behind. Record with a lower -F, or with larger "
     "rings (perf record -m)."},
    {"throttled", offsetof(struct trust, throttled_pct), 1,
     "The kernel paused sampling because it cost too much. Record with a lower -F, or raise "
     "kernel.perf_event_max_sample_rate."},
    {"truncated", offsetof(struct trust, truncated_pct), 2,
     "These stacks stop short of their thread's root, so their callers' totals are too low; self "
     "costs are right. 'kreport tree --focus truncated' shows where. Code needs unwind tables or "
     "frame pointers, and very deep stacks the larger rings that krecord --check describes.",
     "These stacks stop short of their thread's root, so their callers' totals are too low; self "
     "costs are right. 'kreport tree --focus truncated' shows where. Code needs unwind tables or "
     "frame pointers, and deep stacks a larger copy: perf record --call-graph dwarf,65528."},
    {"stitched", offsetof(struct trust, stitched_pct), 25,
     "These stacks were deeper than what the kernel copies, and their outer callers were seen at "
     "other moments. A few of those may be wrong; self costs are right."},
    {"unresolved", offsetof(struct trust, unresolved_pct), 5,
     "These samples are in code without names. 'kreport info' says what was tried for each module. "
     "For a program or library, give its debug file with --symbols, or set DEBUGINFOD_URLS."},
};

static const char *remedy_of(struct arena *arena, const struct profile *profile, size_t measure)
{
    const char *remedy = measures[measure].remedy;
    if (measures[measure].perf_remedy && input_is_from_perf(profile->inputs.items))
        return measures[measure].perf_remedy;
    if (measures[measure].offset != offsetof(struct trust, unresolved_pct))
        return remedy;
    VECTOR_EACH (warning, &profile->warnings)
        if (string_equal(warning->code, "kernel-symbols-hidden"))
            return arena_format(arena,
                                "%s The kernel's names were hidden from krecord, and only a new "
                                "recording can have them.",
                                remedy);
    return remedy;
}

static bool is_truncated(const struct profile *profile, uint32_t stack)
{
    while (stack > STACK_DAMAGED)
        stack = profile->stacks.items[stack].parent;
    return stack == STACK_TRUNCATED;
}

/* The stacks of waits are taken otherwise than those of samples, and may be cut more often. */
static void add_truncation(struct table *table, const struct query *query,
                           const struct measure *measure)
{
    AUTO_COSTS struct stack_costs costs;
    AUTO_ERROR struct error *error = stack_costs_collect(&costs, query, measure);
    if (error)
        return;
    struct cost cut = {0};
    VECTOR_EACH (each, &costs.stacks)
        if (is_truncated(query->profile, each->stack))
            cost_add(&cut, each->cost);
    const double pct = 100 * (double)cut.weight / (double)costs.shown.weight;
    const char *remedy = arena_format(
        table->arena,
        "So much of the %s %s has a stack that is missing or stops short of its root. "
        "'kreport tree --weight %s --focus truncated' shows where.",
        measure->quantity->is_time ? "time" : "memory", measure->phrase, measure->name);
    TABLE_ADD(table, trust_row,
              .measure = arena_format(table->arena, "truncated (%s)", measure->name),
              .pct = real_cell(pct), .remedy = pct >= LARGE_WAIT_CUT_PCT ? remedy : NULL);
}

/* The heap's other measures are parts of its first. */
static bool is_first_amount(const struct query *query, const struct measure *measure)
{
    return measure == query->measures.items || !measure[-1].is_held ||
           measure[-1].caveat != measure->caveat;
}

struct table *trust_table(struct arena *arena, const struct query *query)
{
    const struct profile *profile = query->profile;
    const struct trust trust = profile_trust(profile, query->event);
    struct table *table = TABLE_CREATE(arena, columns);
    for (size_t i = 0; i < ARRAY_COUNT(measures); i++) {
        const double pct = *(const double *)((const char *)&trust + measures[i].offset);
        TABLE_ADD(table, trust_row, .measure = measures[i].name, .pct = real_cell(pct),
                  .remedy = pct >= measures[i].large_pct ? remedy_of(arena, profile, i) : NULL);
    }
    VECTOR_EACH (measure, &query->measures)
        if (measure->is_held && (measure->quantity->is_time || is_first_amount(query, measure)))
            add_truncation(table, query, measure);
    return table;
}

/* One share alone says nothing of the whole, unless it is large. */
static bool has_news(const struct table *trust)
{
    size_t known = 0;
    for (size_t row = 0; row < trust->row_count; row++) {
        if (TABLE_AT(trust, trust_row, row)->remedy)
            return true;
        known += cell_known(TABLE_AT(trust, trust_row, row)->pct);
    }
    return known > 1;
}

void trust_print(const struct table *trust, struct output *output)
{
    if (!has_news(trust))
        return;
    AUTO_BUFFER struct buffer line = {0};
    /* The rows after these, of waits and the like, are told only with their remedy. */
    for (size_t row = 0; row < ARRAY_COUNT(measures); row++) {
        const struct trust_row *figure = TABLE_AT(trust, trust_row, row);
        buffer_printf(&line, "%s%s ", row ? ", " : "", figure->measure);
        if (cell_known(figure->pct))
            screen_append_value(&line, COLUMN_PERCENT, value_real(cell_real(figure->pct)));
        else
            buffer_append_string(&line, "not measured");
    }
    screen_heading(output, "How far to trust it");
    screen_paragraph(output, STYLE_PLAIN, 2, "%s", buffer_string(&line));
    for (size_t row = 0; row < trust->row_count; row++) {
        const struct trust_row *figure = TABLE_AT(trust, trust_row, row);
        if (figure->remedy)
            screen_paragraph(output, STYLE_WARM, 2, "%.1f%% %s: %s", cell_real(figure->pct),
                             figure->measure, figure->remedy);
    }
}
