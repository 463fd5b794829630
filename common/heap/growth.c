#include "common/heap/growth.h"

#include "common/base/interner.h"
#include "common/heap/records.h"
#include "common/heap/trend.h"

#include <math.h>

#define LEAST_RISE_BYTES (32.0 * KIB)
/* A sampled rise must be so many standard deviations of what is live. */
#define LEAST_DEVIATIONS 3
/* Memory that is touched much faster than the process grows is being given back. */
#define MOST_TOUCHED_PER_RESIDENT 1.5

/* A stack that holds enough to be judged alone; or the other stacks of a call site, together. */
struct growth_group {
    struct trend trend;
    struct heap_amount held;
};

struct growth_search {
    const struct heap_usage *usage;
    VECTOR(struct growth_group) groups;
    uint32_t *group_of; /* by site: the index plus one; or 0 */
    double *levels;     /* by site, as far as the pass has come */
};

static bool is_of_faults(const struct heap_usage *usage, const struct heap_site *site)
{
    return usage->heaps.items[site->heap].source == HEAP_PAGE_FAULTS;
}

struct heap_amount heap_site_held(const struct heap_usage *usage, const struct heap_site *site)
{
    return site->amounts[is_of_faults(usage, site) ? HEAP_ALLOC : HEAP_LIVE];
}

static bool could_be_told(struct heap_amount held, double rise_bytes)
{
    return rise_bytes >= fmax(LEAST_RISE_BYTES, LEAST_DEVIATIONS * sqrt(held.variance));
}

static void form_groups(struct growth_search *search, struct allocation_finder *finder,
                        struct trend blank)
{
    const struct heap_usage *usage = search->usage;
    const struct profile *profile = usage->query->profile;
    CLEANUP(id_map_deinit) struct id_map stack_numbers = {0};
    AUTO_VECTOR VECTOR(struct heap_amount) by_stack = {0};
    vector_add(&by_stack);
    VECTOR_EACH (site, &usage->sites) {
        const uint32_t at = id_map_intern(&stack_numbers, site->stack, (uint32_t)by_stack.count);
        vector_resize(&by_stack, MAX(by_stack.count, at + 1));
        heap_amount_add(&by_stack.items[at], heap_site_held(usage, site));
    }
    CLEANUP(interner_deinit) struct interner keys = {0};
    vector_reserve(&search->groups, 1);
    for (size_t i = 0; i < usage->sites.count; i++) {
        const struct heap_site *site = &usage->sites.items[i];
        const struct heap_amount whole = by_stack.items[id_map_get(&stack_numbers, site->stack)];
        if (site->selection == SELECTION_OUT || site->is_census)
            continue;
        const struct site key = could_be_told(whole, whole.bytes / 2)
                                    ? (struct site){UINT32_MAX, site->stack}
                                    : site_at(profile, allocation_site(finder, site->stack));
        search->group_of[i] = interner_add(&keys, &key, sizeof(key));
        if (search->group_of[i] > search->groups.count)
            vector_push(&search->groups, (struct growth_group){blank});
        heap_amount_add(&search->groups.items[search->group_of[i] - 1].held,
                        heap_site_held(usage, site));
    }
}

static void change_site(struct growth_search *search, uint32_t site, uint64_t from_ns,
                        uint64_t to_ns, double bytes)
{
    const uint32_t number = search->group_of[site];
    search->levels[site] += bytes;
    if (number && bytes && search->groups.items[number - 1].held.bytes >= LEAST_RISE_BYTES)
        trend_add(&search->groups.items[number - 1].trend, from_ns, to_ns, bytes);
}

static void add_changes(void *context, const struct input *input, const void *decoded)
{
    struct growth_search *search = context;
    const struct heap_changes_record *record = decoded;
    if (record->from_ns > record->to_ns)
        return;
    for (struct change_walk walk = {search->usage, input, record}; change_walk_next(&walk);)
        change_site(search, walk.site, axis_time_ns(input, record->from_ns),
                    axis_time_ns(input, record->to_ns), (double)walk.change->kept_bytes);
}

/* What a process has goes with it, or is brought forward by the next input. Faults never are. */
static void end_heap(struct growth_search *search, const struct process_heap *heap)
{
    const struct heap_usage *usage = search->usage;
    const struct input *input = &usage->query->profile->inputs.items[heap->input];
    const uint64_t end_ns =
        heap->end_ns == NOT_MEASURED ? axis_time_ns(input, input->duration_ns) : heap->end_ns;
    if (heap->source == HEAP_PAGE_FAULTS || (heap->is_current && heap->end_ns == NOT_MEASURED))
        return;
    for (uint32_t at = heap->first_site; at; at = usage->sites.items[at - 1].next_of_heap)
        change_site(search, at - 1, end_ns, end_ns, -search->levels[at - 1]);
}

/* From the first reading to the end of the last process, within --time. */
static struct trend choose_span(const struct heap_usage *usage)
{
    const struct profile *profile = usage->query->profile;
    struct trend span = {UINT64_MAX, 0};
    VECTOR_EACH (level, &usage->levels)
        span.from_ns = MIN(span.from_ns, level->from_ns);
    VECTOR_EACH (heap, &usage->heaps) {
        const struct input *input = &profile->inputs.items[heap->input];
        span.to_ns = MAX(span.to_ns, MIN(heap->end_ns, axis_time_ns(input, input->duration_ns)));
    }
    span.from_ns = MAX(span.from_ns, usage->query->window.from_ns);
    span.to_ns = MIN(span.to_ns, usage->query->window.to_ns);
    return span;
}

static double most_rate(const struct heap_usage *usage)
{
    if (usage->source != HEAP_PAGE_FAULTS)
        return INFINITY;
    const struct rise resident = resident_growth(usage->query).rise;
    return resident.is_steady ? MOST_TOUCHED_PER_RESIDENT * resident.bytes_per_s : 0;
}

uint64_t heap_find_growth(const struct heap_usage *usage, struct allocation_finder *finder,
                          double *bytes_per_s)
{
    static const struct record_handler handler = {&heap_changes_schema, add_changes};
    const struct trend span = choose_span(usage);
    if (span.to_ns <= span.from_ns || span.to_ns - span.from_ns < TREND_LEAST_NS)
        return 0;
    AUTO_FREE uint32_t *group_of = NEW_ARRAY(uint32_t, usage->sites.count);
    AUTO_FREE double *levels = NEW_ARRAY(double, usage->sites.count);
    struct growth_search search = {usage, .group_of = group_of, .levels = levels};
    form_groups(&search, finder, span);
    profile_each_record(usage->query->profile, &handler, 1, &search);
    VECTOR_EACH (heap, &usage->heaps)
        end_heap(&search, heap);

    const double most_bytes_per_s = most_rate(usage);
    for (size_t i = 0; i < usage->sites.count; i++) {
        const struct growth_group *group =
            group_of[i] ? &search.groups.items[group_of[i] - 1] : NULL;
        if (!group || group->held.bytes < LEAST_RISE_BYTES)
            continue;
        const struct rise rise = trend_rise(&group->trend);
        if (rise.is_steady && could_be_told(group->held, rise.bytes) &&
            group->held.bytes >= rise.bytes && rise.bytes_per_s <= most_bytes_per_s)
            bytes_per_s[i] = rise.bytes_per_s *
                             heap_site_held(usage, &usage->sites.items[i]).bytes /
                             group->held.bytes;
    }
    vector_deinit(&search.groups);
    return span.to_ns - span.from_ns;
}
