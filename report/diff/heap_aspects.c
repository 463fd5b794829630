#include "report/diff/heap_aspects.h"

#include "common/heap/heap_costs.h"

/* Two runs differ by a block here and there, even when each is counted exactly. */
#define LEAST_EVENT_BYTES 64

static struct error *load(const struct query *query, const struct query *other,
                          enum heap_weight weight, struct side *side)
{
    const struct profile *profile = query->profile;
    AUTO_LEAKS struct leaks leaks;
    TRY(heap_weigh(&leaks, query, weight));
    AUTO_ALLOCATION_FINDER struct allocation_finder finder;
    allocation_finder_init(&finder, profile);
    AUTO_FREE struct heap_amount *amounts = NEW_ARRAY(struct heap_amount, profile->functions.count);
    VECTOR_EACH (site, &leaks.usage.sites)
        if (site->selection == SELECTION_SHOWN)
            heap_amount_add(
                &amounts[site_at(profile, allocation_site(&finder, site->stack)).function],
                site->amounts[weight]);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        if (amounts[i].bytes < 1)
            continue;
        struct item item = function_item(profile, other->profile, i);
        item.value = amounts[i].bytes;
        item.events = item.value / fmax(amounts[i].variance / item.value, LEAST_EVENT_BYTES);
        side_add(side, item);
    }
    side->unit = fmax((double)leaks.usage.interval_bytes[leaks.usage.source], LEAST_EVENT_BYTES);
    side->source = heap_source_name(leaks.usage.source);
    side->title = heap_measure_table[weight].title;
    side->is_uncounted = leaks.usage.error_is_unknown;
    return NULL;
}

struct error *load_heap(const struct query *query, const struct query *other, struct side *side)
{
    enum heap_weight weight;
    return load(query, other,
                heap_weight_of(query->measure, &weight) ? weight
                                                        : heap_default_weight(query->profile),
                side);
}

struct error *load_heap_peak(const struct query *query, const struct query *other,
                             struct side *side)
{
    return load(query, other, HEAP_PEAK, side);
}

struct error *load_heap_live(const struct query *query, const struct query *other,
                             struct side *side)
{
    return load(query, other, HEAP_LIVE, side);
}
