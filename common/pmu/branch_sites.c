#include "common/pmu/branch_sites.h"

#include "common/base/interner.h"
#include "common/pmu/counts.h"
#include "common/profile/passes.h"
#include "common/query/filter.h"

#include <math.h>

/* A rate taken from fewer samples of a branch would be mostly noise. */
#define FEWEST_SIGHTINGS 10

void branch_tally_add(struct branch_tally *sum, struct branch_tally tally)
{
    sum->executed += tally.executed;
    sum->mispredicted += tally.mispredicted;
    sum->sightings += tally.sightings;
}

double branch_tally_pct(struct branch_tally tally, enum branch_source source)
{
    const bool enough = source == BRANCH_SOURCE_SIMULATED || tally.sightings >= FEWEST_SIGHTINGS;
    if (!enough || !tally.executed || tally.mispredicted > tally.executed)
        return NAN;
    return 100.0 * (double)tally.mispredicted / (double)tally.executed;
}

static void note_source(void *context, UNUSED const struct input *input, const void *record)
{
    const enum branch_source source = ((const struct branch_source_record *)record)->source;
    if (source < BRANCH_SOURCE_COUNT)
        *(uint32_t *)context |= UINT32_C(1) << source;
}

struct error *branch_source_load(const struct profile *profile, enum branch_source *source)
{
    uint32_t seen = 0;
    profile_each_record(profile, &(struct record_handler){&branch_source_schema, note_source}, 1,
                        &seen);
    const char *cause = profile_note(profile, NOTE_NO_BRANCHES);
    if (!seen && cause)
        return error_no_data("%s", cause);
    if (!seen && input_is_from_perf(profile->inputs.items))
        return error_no_data("this recording has no branch stacks. Record with 'perf record -b', "
                             "on a CPU that keeps them");
    if (!seen)
        return error_no_data("this recording has no branch counts. Record with 'krecord "
                             "--branches', or with '--branches=simulate' where there is no PMU");
    if (seen & (seen - 1))
        return error_no_data("these recordings took their branches from different sources, which "
                             "cannot be added up. Read them one at a time");
    *source = (enum branch_source)__builtin_ctz(seen);
    return NULL;
}

struct site_loader {
    const struct query *query;
    struct branch_sites *result;
    struct interner places; /* numbered as the sites are */
};

static struct branch_site *find_site(struct site_loader *loader, uint32_t frame_id,
                                     enum branch_kind kind)
{
    const struct frame *frame = &loader->query->profile->frames.items[frame_id];
    const uint64_t key[] = {key_pair(frame->module, kind), frame->address};
    const uint32_t number = interner_add(&loader->places, key, sizeof(key));
    if (number > loader->result->sites.count)
        vector_push(&loader->result->sites,
                    (struct branch_site){frame->module, frame->address, frame_id, kind});
    return &loader->result->sites.items[number - 1];
}

static void add_sites(void *context, const struct input *input, const void *decoded)
{
    struct site_loader *loader = context;
    const struct branch_sites_record *record = decoded;
    const struct query *query = loader->query;
    const double part = filter_share(query, input, record->from_ns, record->to_ns);
    const double scale = part * multiplex_scale(record->enabled_ns, record->running_ns);
    if (record->instructions != NOT_MEASURED) {
        uint64_t *total = &loader->result->instructions;
        *total = (*total == NOT_MEASURED ? 0 : *total) + record->instructions;
    }
    for (size_t i = 0; part > 0 && i < record->sites.count; i++) {
        const struct branch_site_row *row = &record->sites.items[i];
        const uint32_t stack = input_stack(input, row->stack);
        if (filter_stack(query, stack) != SELECTION_SHOWN ||
            (row->thread && !filter_thread(query, input_thread(input, row->thread))))
            continue;
        const uint32_t frame = query->profile->stacks.items[stack].frame;
        const enum branch_kind kind = row->kind < BRANCH_KIND_COUNT ? row->kind : BRANCH_UNKNOWN;
        branch_tally_add(&find_site(loader, frame, kind)->tally,
                         (struct branch_tally){whole_count((double)row->executed * scale),
                                               whole_count((double)row->mispredicted * scale),
                                               whole_count((double)row->sightings * part)});
    }
}

static int compare_places(const void *left, const void *right)
{
    const struct branch_site *a = left, *b = right;
    return COMPARE(a->module, b->module) ?: COMPARE(a->address, b->address) ?: COMPARE(a->kind, b->kind);
}

static struct error *check_filters(const struct query *query, enum branch_source source)
{
    const struct query_options *options = query->options;
    if (source == BRANCH_SOURCE_SIMULATED &&
        (filters_threads(query) || options->cpus.count || filters_time(query)))
        return error_no_data("simulated branches are totals of the whole run, with no thread, CPU "
                             "or time. Leave those filters out");
    if (options->cpus.count)
        return error_no_data("branch sites are not recorded by CPU. Leave --cpu out");
    return NULL;
}

struct error *branch_sites_load(struct branch_sites *sites, const struct query *query)
{
    const struct profile *profile = query->profile;
    *sites = (struct branch_sites){.instructions = NOT_MEASURED};
    TRY(branch_source_load(profile, &sites->source));
    if (sites->source == BRANCH_SOURCE_COUNTS)
        return error_no_data("%s", profile_note(profile, NOTE_NO_BRANCH_SITES)
                                       ?: branch_source_caveat(sites->source));
    TRY(check_filters(query, sites->source));

    struct site_loader loader = {.query = query, .result = sites};
    profile_each_record(profile, &(struct record_handler){&branch_sites_schema, add_sites}, 1,
                        &loader);
    interner_deinit(&loader.places);
    vector_sort(&sites->sites, compare_places);
    return NULL;
}

void branch_sites_deinit(struct branch_sites *sites)
{
    vector_deinit(&sites->sites);
}
