#include "report/advice/evidence.h"

#include "common/guards/memory_errors.h"
#include "common/profile/trust.h"
#include "common/query/filter.h"

/* Disassembling an interpreter's loop would make the summary wait. */
#define LARGEST_LISTED_BYTES (16 * KIB)

void evidence_init(struct evidence *evidence, const struct query *query)
{
    const struct profile *profile = query->profile;
    *evidence = (struct evidence){
        .query = query,
        .profile = profile,
        .is_whole =
            !filters_threads(query) && !filters_stacks(query) && !query->options->cpus.count,
        .duration_ns = recorded_ns(query, true),
        .sampled_share =
            filter_narrows(query) ? 1 : 1 - profile_sampled_part(profile).rest_pct / 100,
    };
    site_finder_init(&evidence->sites, profile);
    site_finder_init(&evidence->io_sites, profile);
    error_destroy(charges_collect(&evidence->charges, query));
    const struct stack_costs *cpu = &evidence->charges.sampled;
    evidence->has_samples = cpu->measure->is_cpu_time && cpu->base.samples >= LEAST_SAMPLES &&
                            !guards_took_all(profile);
    if (evidence->has_samples)
        functions_by_heat(&evidence->charges, &evidence->hot);

    const uint64_t counted_ns = profile_trust(profile, query->event).cpu_time_ns;
    if (!filter_narrows(query) && counted_ns != NOT_MEASURED)
        evidence->cpu_ns = (double)counted_ns;
    else if (cpu->measure->is_cpu_time)
        evidence->cpu_ns = (double)cpu->base.weight;
}

static void destroy_listing(struct listing *listing)
{
    if (listing)
        listing_deinit(listing);
    free(listing);
}

void evidence_deinit(struct evidence *evidence)
{
    VECTOR_EACH (listing, &evidence->listings)
        destroy_listing(*listing);
    vector_deinit(&evidence->listings);
    topdown_deinit(&evidence->topdown);
    counts_deinit(&evidence->counts);
    data_usage_deinit(&evidence->data);
    leaks_deinit(&evidence->leaks);
    system_load_deinit(&evidence->load);
    off_cpu_deinit(&evidence->off_cpu);
    contention_deinit(&evidence->contention);
    activities_deinit(&evidence->activities);
    vector_deinit(&evidence->hot);
    charges_deinit(&evidence->charges);
    site_finder_deinit(&evidence->sites);
    site_finder_deinit(&evidence->io_sites);
    io_flows_deinit(&evidence->io);
}

const struct activities *evidence_activities(struct evidence *evidence)
{
    if (!evidence->activities.by_stack)
        activities_init(&evidence->activities, evidence->profile, &evidence->charges.sampled);
    return &evidence->activities;
}

/* Why evidence is absent is for its own view to say. */
static enum evidence_state state_after(struct error *error)
{
    const enum evidence_state state = error ? EVIDENCE_ABSENT : EVIDENCE_PRESENT;
    error_destroy(error);
    return state;
}

const struct contention *evidence_contention(struct evidence *evidence)
{
    if (evidence->contention_state == EVIDENCE_UNASKED)
        evidence->contention_state =
            state_after(contention_init(&evidence->contention, evidence->query));
    return evidence->contention_state == EVIDENCE_PRESENT ? &evidence->contention : NULL;
}

const struct off_cpu *evidence_off_cpu(struct evidence *evidence)
{
    if (evidence->off_cpu_state == EVIDENCE_UNASKED)
        evidence->off_cpu_state = state_after(off_cpu_init(&evidence->off_cpu, evidence->query));
    return evidence->off_cpu_state == EVIDENCE_PRESENT ? &evidence->off_cpu : NULL;
}

const struct system_load *evidence_load(struct evidence *evidence)
{
    const struct profile *profile = evidence->profile;
    if (evidence->load_state == EVIDENCE_UNASKED && !profile_note(profile, "simulated"))
        evidence->load_state = state_after(
            system_load_init(&evidence->load, evidence->query, steps_at_most(evidence->query, 1)));
    return evidence->load_state == EVIDENCE_PRESENT ? &evidence->load : NULL;
}

const struct io_flows *evidence_io(struct evidence *evidence)
{
    if (evidence->io_state == EVIDENCE_UNASKED)
        evidence->io_state = state_after(io_flows_init(&evidence->io, evidence->query));
    return evidence->io_state == EVIDENCE_PRESENT ? &evidence->io : NULL;
}

struct leaks *evidence_leaks(struct evidence *evidence)
{
    if (evidence->leaks_state == EVIDENCE_UNASKED && profile_has_heap(evidence->profile))
        evidence->leaks_state = state_after(leaks_init(&evidence->leaks, evidence->query));
    return evidence->leaks_state == EVIDENCE_PRESENT ? &evidence->leaks : NULL;
}

struct data_usage *evidence_data(struct evidence *evidence)
{
    struct data_usage *data = &evidence->data;
    if (evidence->data_state == EVIDENCE_UNASKED)
        evidence->data_state =
            state_after(data_usage_init(data, evidence->query, PREFER_REGISTERS));
    return evidence->data_state == EVIDENCE_PRESENT && data->base.samples >= LEAST_SAMPLES ? data
                                                                                           : NULL;
}

static enum evidence_state load_topdown(struct evidence *evidence)
{
    struct counts *counts = &evidence->counts;
    if (state_after(topdown_counts_load(counts, evidence->query, SLICE_WHOLE)) == EVIDENCE_ABSENT)
        return EVIDENCE_ABSENT;
    struct figure_source busiest = {0};
    double most_cycles = -1;
    for (struct figure_source source = {counts, counts->slices.items};
         counts->slices.count && source.pmu < counts->pmus.count; source.pmu++) {
        const double cycles = slice_cycles(counts, source.slice, source.pmu);
        if (cycles > most_cycles && topdown_applies(&source)) {
            busiest = source;
            most_cycles = cycles;
        }
    }
    if (busiest.counts)
        topdown_init(&evidence->topdown, &busiest);
    return evidence->topdown.nodes.count ? EVIDENCE_PRESENT : EVIDENCE_ABSENT;
}

const struct topdown *evidence_topdown(struct evidence *evidence)
{
    if (evidence->topdown_state == EVIDENCE_UNASKED)
        evidence->topdown_state = load_topdown(evidence);
    return evidence->topdown_state == EVIDENCE_PRESENT ? &evidence->topdown : NULL;
}

static struct listing *create_listing(struct evidence *evidence, uint32_t function)
{
    uint64_t size_bytes = 0;
    bool has_code = false;
    for (const struct function_part *part = evidence->profile->functions.items[function].parts;
         part; part = part->next) {
        size_bytes += MIN(part->size, LARGEST_LISTED_BYTES + 1);
        has_code |= part->code != NULL;
    }
    if (!has_code || size_bytes > LARGEST_LISTED_BYTES)
        return NULL;
    struct listing *listing = NEW(struct listing);
    AUTO_ERROR struct error *error = listing_build(listing, &evidence->charges, function,
                                                   &(struct listing_options){.disassemble = true});
    if (!error && listing->has_code)
        return listing;
    destroy_listing(listing);
    return NULL;
}

const struct listing *evidence_listing(struct evidence *evidence, size_t rank)
{
    while (evidence->listings.count <= rank)
        vector_push(
            &evidence->listings,
            create_listing(evidence, evidence->hot.items[evidence->listings.count].function));
    return evidence->listings.items[rank];
}

double evidence_pct(const struct evidence *evidence, struct cost cost)
{
    return evidence->has_samples
               ? cost_pct(&evidence->charges.sampled, cost) * evidence->sampled_share
               : 0;
}

double evidence_runqueue_ns(struct evidence *evidence)
{
    const struct system_load *load = evidence_load(evidence);
    return load ? fmax(system_total(load, SYSTEM_TARGET_RUNQUEUE_US) * (double)NS_PER_US, 0) : 0;
}

uint32_t evidence_callee(struct evidence *evidence, uint32_t stack)
{
    const struct profile *profile = evidence->profile;
    uint32_t entry = activity_entry(evidence_activities(evidence), profile, stack);
    while (entry > STACK_DAMAGED &&
           profile->modules.items[stack_frame(profile, entry)->module].kind == MODULE_KERNEL)
        entry = profile->stacks.items[entry].parent;
    return frame_outermost(profile, stack_frame(profile, entry))->function;
}

struct activity_source evidence_source(struct evidence *evidence, enum activity activity)
{
    const struct profile *profile = evidence->profile;
    const struct activities *activities = evidence_activities(evidence);
    AUTO_FREE uint64_t *by_callee = NEW_ARRAY(uint64_t, profile->functions.count);
    CLEANUP(site_costs_deinit) struct site_costs callers = {0};
    struct activity_source source = {0};
    VECTOR_EACH (entry, &evidence->charges.sampled.stacks) {
        const struct cost cost = entry->cost;
        if (!cost.weight || activities->by_stack[entry->stack] != activity)
            continue;
        const uint32_t start = activity_entry(activities, profile, entry->stack);
        const uint32_t caller = profile->stacks.items[start].parent;
        site_costs_add(&callers, (struct site_cost){0, 0, caller, cost.samples, cost.weight});
        const uint32_t callee = evidence_callee(evidence, start);
        by_callee[callee] += cost.weight;
        if (by_callee[callee] > by_callee[source.callee])
            source.callee = callee;
    }
    site_costs_finish(&callers, &evidence->sites);
    if (callers.sites.count) {
        source.site = site_at(profile, callers.sites.items->location);
        source.site_pct =
            100 * (double)callers.sites.items->time_ns / (double)activities->costs[activity].weight;
    }
    return source;
}
