/* pprof's four sample types, as Go writes them and as the heap dumps' importer does. */
#include "common/heap/records.h"

#include "common/base/text.h"
#include "common/query/filter.h"

static const struct sample_type {
    const char *name;
    enum heap_weight weight;
    bool is_count;
    uint32_t measured;
} sample_types[] = {
    {"alloc_space", HEAP_ALLOC, false, HEAP_MEASURES_ALLOCATED},
    {"alloc_objects", HEAP_ALLOC, true},
    {"inuse_space", HEAP_LIVE, false, HEAP_MEASURES_LIVE},
    {"inuse_objects", HEAP_LIVE, true},
};

struct imported_reading {
    struct heap_usage *usage;
    const struct sample_type *type;
    struct id_map sites; /* by stack and thread: the index plus one */
};

static const struct sample_type *type_of(const struct event *event)
{
    for (size_t i = 0; i < ARRAY_COUNT(sample_types); i++)
        if (string_equal(sample_types[i].name, event->name))
            return &sample_types[i];
    return NULL;
}

uint32_t heap_imports(const struct profile *profile)
{
    uint32_t measured = 0;
    VECTOR_EACH (event, &profile->events)
        measured |= type_of(event) ? type_of(event)->measured : 0;
    return measured;
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    struct imported_reading *reading = context;
    struct heap_usage *usage = reading->usage;
    const uint32_t number = id_map_intern(&reading->sites, key_pair(sample->stack, sample->thread),
                                          (uint32_t)usage->sites.count + 1);
    if (number > usage->sites.count)
        heap_add_site(usage, (uint32_t)usage->heaps.count - 1,
                      (struct heap_site){sample->stack, sample->thread});
    struct heap_amount *amount = &usage->sites.items[number - 1].amounts[reading->type->weight];
    *(reading->type->is_count ? &amount->count : &amount->bytes) += (double)sample->period;
}

void heap_read_imported(struct heap_usage *usage)
{
    const struct profile *profile = usage->query->profile;
    if (!heap_imports(profile))
        return;
    usage->source = HEAP_IMPORTED;
    vector_push(&usage->heaps, (struct process_heap){0, HEAP_IMPORTED, .end_ns = NOT_MEASURED,
                                                     .is_current = true});
    struct imported_reading reading = {usage};
    for (uint32_t i = 1; i < profile->events.count; i++) {
        const struct event *event = &profile->events.items[i];
        reading.type = type_of(event);
        if (!reading.type)
            continue;
        usage->measured |= reading.type->measured;
        if (!reading.type->is_count)
            usage->interval_bytes[HEAP_IMPORTED] =
                MAX(usage->interval_bytes[HEAP_IMPORTED], event->period);
        query_each_sample(usage->query, i, add_sample, &reading);
    }
    id_map_deinit(&reading.sites);
    VECTOR_EACH (input, &profile->inputs)
        usage->error_is_unknown |= string_equal(input->header->converted_from, "pprof");
}
