#include "common/heap/heap_costs.h"

#include "common/heap/records.h"
#include "common/query/costs.h"
#include "common/query/filter.h"

static const char *const absences[HEAP_WEIGHT_COUNT] = {
    [HEAP_ALLOC] = "no allocation was recorded. A small heap needs --heap=exact, or a shorter "
                   "--heap-interval",
    [HEAP_LIVE] = "no recorded allocation was live at the end. --weight alloc shows them all",
    [HEAP_PEAK] = "no allocation was recorded. A small heap needs --heap=exact, or a shorter "
                  "--heap-interval",
    [HEAP_LEAK] = "no leak was found. 'kreport leaks' says what was looked for",
};

bool heap_weight_of(const struct measure *measure, enum heap_weight *weight)
{
    for (*weight = 0; *weight < HEAP_WEIGHT_COUNT; ++*weight)
        if (measure->details == heap_measure_table[*weight].details)
            return true;
    return false;
}

enum heap_weight heap_default_weight(const struct profile *profile)
{
    return heap_imports(profile) & HEAP_MEASURES_LIVE ? HEAP_LIVE : HEAP_ALLOC;
}

struct error *heap_weigh(struct leaks *leaks, const struct query *query, enum heap_weight weight)
{
    if (weight == HEAP_LEAK)
        return leaks_init(leaks, query);
    *leaks = (struct leaks){0};
    TRY(heap_usage_init(&leaks->usage, query));
    if (heap_measures(&leaks->usage, weight))
        return NULL;
    if (leaks->usage.source == HEAP_PAGE_FAULTS)
        return error_no_data("page faults do not show what is freed, so there is only --weight "
                             "alloc. For '%s', launch a dynamically linked program with --heap",
                             heap_measure_table[weight].name);
    return error_no_data("the input does not measure '%s'. Try --weight %s",
                         heap_measure_table[weight].name,
                         heap_measures(&leaks->usage, HEAP_LIVE) ? "live" : "alloc");
}

struct heap_collection {
    cost_visitor *visit;
    void *context;
    struct cost base, shown;
};

static struct error *collect(const struct measure *measure, const struct query *query,
                             struct heap_collection *collection)
{
    enum heap_weight weight;
    heap_weight_of(measure, &weight);
    AUTO_LEAKS struct leaks leaks;
    TRY(heap_weigh(&leaks, query, weight));
    VECTOR_EACH (site, &leaks.usage.sites) {
        const struct heap_amount amount = site->amounts[weight];
        const struct cost cost = {MAX(heap_whole(amount.count), 1), heap_whole(amount.bytes)};
        if (site->selection == SELECTION_OUT || !(cost.weight || heap_whole(amount.count)))
            continue;
        cost_add(&collection->base, cost);
        if (site->selection != SELECTION_SHOWN)
            continue;
        cost_add(&collection->shown, cost);
        collection->visit(collection->context, site->stack, site->thread, cost);
    }
    if (collection->shown.weight)
        return NULL;
    return filter_narrows(query) || collection->base.weight
               ? filter_explain_empty(query, "allocations")
               : error_no_data("%s", absences[weight]);
}

struct heap_sums {
    struct cost_table table;
    size_t stack_count;
};

static void add_to_sums(void *context, uint32_t stack, UNUSED uint32_t thread, struct cost cost)
{
    struct heap_sums *sums = context;
    cost_table_reserve(&sums->table, 1, sums->stack_count);
    cost_add(cost_table_sum(&sums->table, stack), cost);
}

static struct error *sum_heap(struct stack_costs *costs, const struct query *query)
{
    struct heap_sums sums = {.stack_count = query->profile->stacks.count};
    struct heap_collection collection = {add_to_sums, &sums};
    struct error *error = collect(costs->measure, query, &collection);
    cost_tables_drain(&sums.table, 1, sums.stack_count, &costs->stacks);
    costs->base = collection.base;
    costs->shown = collection.shown;
    return error;
}

static void each_site(const struct measure *measure, const struct query *query, cost_visitor *visit,
                      void *context)
{
    error_destroy(collect(measure, query, &(struct heap_collection){visit, context}));
}

struct capture_survey {
    uint64_t interval_bytes;
    uint32_t measured;
};

static void survey_capture(void *context, UNUSED const struct input *input, const void *decoded)
{
    struct capture_survey *survey = context;
    const struct heap_capture_record *record = decoded;
    survey->interval_bytes = MAX(survey->interval_bytes, record->interval_bytes);
    survey->measured |= record->measured;
}

static struct capture_survey survey_captures(const struct profile *profile)
{
    static const struct record_handler handler = {&heap_capture_schema, survey_capture};
    struct capture_survey survey = {0};
    if (profile_has_records(profile, RECORD_HEAP_CAPTURE))
        profile_each_record(profile, &handler, 1, &survey);
    return survey;
}

static const char *caveat_of(const struct query *query, struct arena *arena)
{
    const double interval = (double)survey_captures(query->profile).interval_bytes;
    const struct heap_amount few = {200 * interval, 0, 200 * interval * interval};
    const struct heap_amount many = {100 * few.bytes, 0, 100 * few.variance};
    if (interval == 0)
        return NULL;
    return arena_format(
        arena,
        "sizes are estimates from a sample in every %s: %s may be off by %.0f%%, and %s by %.0f%%. "
        "'kreport heap' gives each site's error",
        format_size(heap_whole(interval)).text, format_size(heap_whole(few.bytes)).text,
        100 * heap_amount_error(few) / few.bytes, format_size(heap_whole(many.bytes)).text,
        100 * heap_amount_error(many) / many.bytes);
}

static bool holds_alloc(const struct profile *profile)
{
    return survey_captures(profile).measured & HEAP_MEASURES_ALLOCATED;
}

static bool holds_live(const struct profile *profile)
{
    return survey_captures(profile).measured & HEAP_MEASURES_LIVE;
}

static bool holds_peak(const struct profile *profile)
{
    return survey_captures(profile).measured & HEAP_MEASURES_PEAK;
}

static bool holds_leaks(const struct profile *profile)
{
    return profile_has_records(profile, RECORD_HEAP_CAPTURE);
}

/* clang-format off */
#define HEAP_MEASURE(weight, word, held, heading, after, flame, type) [weight] = { \
    .name = (word), .unit = UNIT_NAME_BYTES, .quantity = &size_quantity, .is_counted = true, \
    .is_amount = true, .title = (heading), .items = "blocks", .phrase = (after), \
    .sum_phrase = (after), .flame_title = (flame), .pprof_items = type "_objects", \
    .pprof_type = type "_space", .is_held = (held), .sum = sum_heap, .each = each_site, \
    .caveat = caveat_of, .pprof_pair = (weight) <= HEAP_LIVE ? heap_measure_table : NULL, \
    .details = &absences[weight]}

const struct measure heap_measure_table[HEAP_WEIGHT_COUNT] = {
    HEAP_MEASURE(HEAP_ALLOC, "alloc", holds_alloc, "Memory allocated", "allocated",
                 "Where memory was allocated", "alloc"),
    HEAP_MEASURE(HEAP_LIVE, "live", holds_live, "Memory still live", "live at the end",
                 "Where the memory that is live at the end was allocated", "inuse"),
    HEAP_MEASURE(HEAP_PEAK, "peak", holds_peak, "Memory at the peak", "live at the peak",
                 "Where the memory that was live at the peak was allocated", "peak"),
    HEAP_MEASURE(HEAP_LEAK, "leak", holds_leaks, "Memory leaked", "leaked",
                 "Where the leaked memory was allocated", "leak"),
};
/* clang-format on */
