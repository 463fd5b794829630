#include "common/heap/usage.h"

#include "common/heap/allocators.h"
#include "common/heap/records.h"
#include "common/query/filter.h"

#include <math.h>

/* Standard deviations. It leaves room for what the bound on the variance does not cover. */
#define SURENESS 3.0

bool profile_has_heap(const struct profile *profile)
{
    return profile_has_records(profile, RECORD_HEAP_CAPTURE) || heap_imports(profile);
}

struct heap_site *heap_add_site(struct heap_usage *usage, uint32_t heap, struct heap_site site)
{
    const struct query *query = usage->query;
    struct process_heap *owner = &usage->heaps.items[heap];
    site.stack = MAX(site.stack, STACK_TRUNCATED);
    if (owner->source != HEAP_PAGE_FAULTS)
        site.stack = stack_without_allocator(query->profile, site.stack);
    site.selection =
        filter_thread(query, site.thread) ? filter_stack(query, site.stack) : SELECTION_OUT;
    site.heap = heap;
    site.next_of_heap = owner->first_site;
    vector_push(&usage->sites, site);
    owner->first_site = (uint32_t)usage->sites.count;
    return vector_last(&usage->sites);
}

/*
 * A block of size s is missed with the chance exp(-s / interval), so a sample of it adds its weight
 * times this to the variance. It falls as s grows, so a class's smallest size gives a bound.
 */
double heap_site_granule(const struct heap_usage *usage, const struct heap_site *site)
{
    const double interval = (double)usage->interval_bytes[usage->heaps.items[site->heap].source];
    const double size = site->size_class ? (double)size_class_smallest(site->size_class) : 0;
    if (site->is_mapping || site->is_census || interval == 0)
        return 0;
    return size > 0 ? size / expm1(size / interval) : interval;
}

/* The upper end of the score interval of a Poisson count, which holds for few samples too. */
double heap_amount_error(struct heap_amount amount)
{
    const double granule = amount.bytes > 0 ? amount.variance / amount.bytes : 0;
    const double shift = SURENESS * granule / 2;
    return SURENESS * (sqrt(amount.variance + shift * shift) + shift);
}

uint64_t heap_whole(double amount)
{
    return amount > 0 ? (uint64_t)fmin(amount + 0.5, 0x1p63) : 0;
}

static void settle_amounts(struct heap_usage *usage)
{
    VECTOR_EACH (site, &usage->sites) {
        const double granule = heap_site_granule(usage, site);
        for (enum heap_weight weight = 0; weight < HEAP_WEIGHT_COUNT; weight++) {
            struct heap_amount *amount = &site->amounts[weight];
            if (!heap_site_measures(usage, site, weight) || amount->bytes < 0 || amount->count < 0)
                *amount = (struct heap_amount){0};
            amount->variance = amount->bytes * granule;
        }
    }
}

struct error *heap_usage_init(struct heap_usage *usage, const struct query *query)
{
    *usage = (struct heap_usage){query, .peak_ns = NOT_MEASURED, .anonymous_bytes = NOT_MEASURED};
    if (!profile_has_heap(query->profile))
        return error_no_data("the recording has no allocations. Record with 'krecord --heap'");
    heap_read_records(usage);
    heap_read_imported(usage);
    settle_amounts(usage);
    const char *obstacle = profile_note(query->profile, "heap-not-preloaded");
    return obstacle && !usage->sites.count ? error_no_data("%s", obstacle) : NULL;
}

void heap_usage_deinit(struct heap_usage *usage)
{
    vector_deinit(&usage->sites);
    vector_deinit(&usage->heaps);
    vector_deinit(&usage->levels);
    arena_deinit(&usage->arena);
    id_map_deinit(&usage->site_numbers);
    id_map_deinit(&usage->heap_numbers);
}

const char *heap_source_name(enum heap_source source)
{
    static const char *const names[HEAP_SOURCE_COUNT] = {"sample", "exact", "page-faults", "java",
                                                         "imported"};
    return names[source];
}

bool heap_measures(const struct heap_usage *usage, enum heap_weight weight)
{
    static const uint32_t needs[HEAP_WEIGHT_COUNT] = {
        [HEAP_ALLOC] = HEAP_MEASURES_ALLOCATED,
        [HEAP_LIVE] = HEAP_MEASURES_LIVE,
        [HEAP_PEAK] = HEAP_MEASURES_PEAK,
        [HEAP_LEAK] = UINT32_MAX,
    };
    return usage->measured & needs[weight];
}

bool heap_site_measures(const struct heap_usage *usage, const struct heap_site *site,
                        enum heap_weight weight)
{
    if (usage->heaps.items[site->heap].source != HEAP_JAVA)
        return heap_measures(usage, weight);
    return weight == (site->is_census ? HEAP_LIVE : HEAP_ALLOC);
}

bool heap_is_sampled(const struct heap_usage *usage)
{
    return usage->interval_bytes[usage->source] != 0;
}

struct heap_amount heap_total(const struct heap_usage *usage, enum heap_weight weight)
{
    struct heap_amount total = {0};
    VECTOR_EACH (site, &usage->sites)
        if (site->selection == SELECTION_SHOWN)
            heap_amount_add(&total, site->amounts[weight]);
    return total;
}
