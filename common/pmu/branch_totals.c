#include "common/pmu/branch_totals.h"

#include "common/pmu/figure.h"
#include "common/query/filter.h"

#include <math.h>

static bool core_ran(const struct counts *counts, uint32_t pmu)
{
    return slice_cycles(counts, counts->slices.items, pmu) > 0;
}

/* Over every kind of core that ran; not measured if any of them cannot tell. */
static uint64_t estimate(const struct counts *counts, const char *kind, const char *suffix)
{
    AUTO_FREE char *name = string_format("%s%s", kind, suffix);
    double sum = 0;
    for (struct figure_source source = {counts, counts->slices.items};
         source.pmu < counts->pmus.count; source.pmu++) {
        if (core_ran(counts, source.pmu))
            sum += figure_compute(&source, name).value * figure_scale(&source);
    }
    return whole_count(sum);
}

static struct error *check_counters(struct counts *counts)
{
    for (struct figure_source source = {counts, counts->slices.items};
         source.pmu < counts->pmus.count; source.pmu++) {
        const struct figure rate = figure_share(&source, "branch_miss_rate");
        if (rate.fault && (core_ran(counts, source.pmu) || counts->slices.items->cycles == 0))
            return error_no_data("there are no branch totals, as %s",
                                 figure_explain(&rate, "the miss rate", &counts->arena));
    }
    return NULL;
}

static struct error *load_from_counters(struct branch_totals *totals, const struct query *query)
{
    AUTO_COUNTS struct counts counts;
    TRY(counts_load(&counts, query, SLICE_WHOLE));
    if (!counts.slices.count && input_is_converted(query->profile->inputs.items))
        return error_no_data("there are no branch totals, as a %s file holds only sampled branches",
                             query->profile->inputs.items->header->converted_from);
    if (!counts.slices.count)
        return error_no_data("there are no branch totals, as the recording lost its counters");
    TRY(check_counters(&counts));
    totals->all.executed = estimate(&counts, "branches", "");
    totals->all.mispredicted = estimate(&counts, "branch", "_misses");
    totals->instructions = estimate(&counts, "instructions", "");
    for (enum branch_kind kind = BRANCH_CONDITIONAL; kind < BRANCH_KIND_COUNT; kind++) {
        struct branch_count *count = &totals->of_kind[kind];
        count->executed = estimate(&counts, branch_kind_name(kind), "_branches");
        count->mispredicted = estimate(&counts, branch_kind_name(kind), "_misses");
        totals->kinds_from_sites &= count->mispredicted == NOT_MEASURED;
    }
    return NULL;
}

static void add_tally(struct branch_count *count, struct branch_tally tally)
{
    if (count->mispredicted == NOT_MEASURED)
        *count = (struct branch_count){0};
    count->executed = sum_measured(
        count->executed, tally.mispredicted && !tally.executed ? NOT_MEASURED : tally.executed);
    count->mispredicted += tally.mispredicted;
}

struct error *branch_totals_load(struct branch_totals *totals, const struct query *query,
                                 const struct branch_sites *sites)
{
    const struct branch_count unknown = {NOT_MEASURED, NOT_MEASURED};
    *totals = (struct branch_totals){unknown, NOT_MEASURED, .kinds_from_sites = true};
    for (size_t kind = 0; kind < BRANCH_KIND_COUNT; kind++)
        totals->of_kind[kind] = unknown;

    const bool simulated = sites->source == BRANCH_SOURCE_SIMULATED;
    const bool narrowed = filters_stacks(query) || filters_threads(query);
    const bool are_entries = profile_note(query->profile, NOTE_BRANCH_ENTRIES);
    /* Sampled operations are a fair share of all, so they can stand in for counters. */
    const bool from_sites =
        simulated || (sites->source > BRANCH_SOURCE_SIMULATED && !are_entries &&
                      !profile_has_records(query->profile, RECORD_COUNTER_TOTALS));
    const bool uncounted = from_sites || are_entries;
    struct error *error = uncounted || narrowed ? NULL : load_from_counters(totals, query);
    if (simulated && !narrowed)
        totals->instructions = sites->instructions;
    VECTOR_EACH (site, &sites->sites) {
        if (from_sites)
            add_tally(&totals->all, site->tally);
        if (totals->kinds_from_sites && site->kind != BRANCH_UNKNOWN)
            add_tally(&totals->of_kind[site->kind], site->tally);
    }
    return error;
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole && whole != NOT_MEASURED && part <= whole ? (double)part / (double)whole : NAN;
}

double branch_count_pct(struct branch_count count)
{
    return 100 * ratio(count.mispredicted, count.executed);
}

double misses_per_thousand_instructions(const struct branch_totals *totals)
{
    return 1000 * ratio(totals->all.mispredicted, totals->instructions);
}
