#include "common/heap/leaks.h"

#include "common/base/interner.h"
#include "common/heap/growth.h"

#include <math.h>

struct leak_key {
    struct site site;
    enum leak_verdict verdict;
};

struct leak_gathering {
    struct leaks *leaks;
    struct interner keys;
    VECTOR(double) heaviest_bytes; /* as `all` */
};

const char *leak_verdict_name(enum leak_verdict verdict)
{
    return verdict == LEAK_UNREACHABLE ? "unreachable" : "growing";
}

static void add_leak(struct leak_gathering *gathering, struct leak added)
{
    struct leaks *leaks = gathering->leaks;
    added.location = allocation_site(&leaks->finder, added.stack);
    const struct leak_key key = {site_at(leaks->usage.query->profile, added.location),
                                 added.verdict};
    const size_t index = interner_add(&gathering->keys, &key, sizeof(key)) - 1;
    if (index == leaks->all.count) {
        vector_push(&leaks->all, added);
        vector_push(&gathering->heaviest_bytes, added.amount.bytes);
        return;
    }
    struct leak *leak = &leaks->all.items[index];
    heap_amount_add(&leak->amount, added.amount);
    leak->indirect_bytes += added.indirect_bytes;
    leak->bytes_per_s += added.bytes_per_s;
    if (added.amount.bytes > gathering->heaviest_bytes.items[index]) {
        gathering->heaviest_bytes.items[index] = added.amount.bytes;
        leak->stack = added.stack;
        leak->location = added.location;
    }
}

/* Where most of what grows is unreachable, that is the explanation, and the rest is in use. */
static void judge_site(struct leak_gathering *gathering, struct heap_site *site, double bytes_per_s)
{
    const struct heap_amount lost = site->amounts[HEAP_LEAK];
    const struct heap_amount held = heap_site_held(&gathering->leaks->usage, site);
    const struct heap_amount rest = {held.bytes - lost.bytes, held.count - lost.count,
                                     held.variance};
    const bool rest_grows = bytes_per_s > 0 && rest.bytes > lost.bytes;
    const double lost_per_s = rest_grows ? bytes_per_s * lost.bytes / held.bytes : bytes_per_s;
    if (rest_grows)
        site->amounts[HEAP_LEAK] = held;
    if (site->selection != SELECTION_SHOWN)
        return;
    if (lost.count > 0)
        add_leak(gathering, (struct leak){LEAK_UNREACHABLE, 0, site->stack, lost,
                                          site->indirect_bytes, lost_per_s});
    if (rest_grows)
        add_leak(gathering,
                 (struct leak){LEAK_GROWING, 0, site->stack, rest, 0, bytes_per_s - lost_per_s});
}

static int compare_leaks(const void *left, const void *right)
{
    const struct leak *a = left, *b = right;
    return COMPARE(b->amount.bytes, a->amount.bytes) ?: COMPARE(a->stack, b->stack) ?:
           COMPARE(a->verdict, b->verdict);
}

struct error *leaks_init(struct leaks *leaks, const struct query *query)
{
    *leaks = (struct leaks){0};
    struct heap_usage *usage = &leaks->usage;
    allocation_finder_init(&leaks->finder, query->profile);
    TRY(heap_usage_init(usage, query));
    if (usage->source == HEAP_JAVA && !heap_measures(usage, HEAP_PEAK))
        return error_no_data("a JVM does not tell what each site keeps. Record with --java-heap, "
                             "and see what grows in 'kreport heap --by class'");
    if (usage->source == HEAP_IMPORTED)
        return error_no_data("a heap dump shows one moment, so it cannot tell a leak from a cache. "
                             "Compare two with 'kreport diff --by heap --weight live OLD NEW', or "
                             "record with 'krecord --heap'");
    AUTO_FREE double *bytes_per_s = NEW_ARRAY(double, usage->sites.count);
    leaks->judged_ns = heap_find_growth(usage, &leaks->finder, bytes_per_s);
    VECTOR_EACH (heap, &usage->heaps) {
        leaks->scanned_count += heap->is_scanned;
        leaks->unscanned_count += !heap->is_scanned && heap->is_current;
    }
    struct leak_gathering gathering = {leaks};
    vector_reserve(&leaks->all, 1);
    vector_reserve(&gathering.heaviest_bytes, 1);
    for (size_t i = 0; i < usage->sites.count; i++)
        judge_site(&gathering, &usage->sites.items[i], bytes_per_s[i]);
    interner_deinit(&gathering.keys);
    vector_deinit(&gathering.heaviest_bytes);
    VECTOR_EACH (leak, &leaks->all)
        leak->bytes_per_s = leak->bytes_per_s > 0 ? leak->bytes_per_s : NAN;
    vector_sort(&leaks->all, compare_leaks);
    return NULL;
}

void leaks_deinit(struct leaks *leaks)
{
    heap_usage_deinit(&leaks->usage);
    allocation_finder_deinit(&leaks->finder);
    vector_deinit(&leaks->all);
}
