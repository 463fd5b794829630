#include "common/import/heap_dump/heap_dump.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/import/gperftools/stacks.h"
#include "common/import/heap_dump/parser.h"

/* Each drops the outer frames of a deeper stack. */
#define GPERFTOOLS_DEPTH_LIMIT 32
#define JEMALLOC_DEPTH_LIMIT 128

/* The first is the one that reports show. */
static const struct {
    const char *name;
    const char *unit;
    enum dump_figure figure;
} sample_types[] = {
    {"inuse_space", UNIT_NAME_BYTES, DUMP_LIVE_BYTES},
    {"inuse_objects", UNIT_NAME_COUNT, DUMP_LIVE_COUNT},
    {"alloc_space", UNIT_NAME_BYTES, DUMP_ALLOC_BYTES},
    {"alloc_objects", UNIT_NAME_COUNT, DUMP_ALLOC_COUNT},
};

/* jemalloc's stacks begin inside its own profiler. */
static struct gperftools_entry without_allocator(const struct gperftools_profile *profile,
                                                 struct gperftools_entry entry)
{
    for (; entry.depth > 1; entry.depth--, entry.first_address++) {
        const size_t index =
            gperftools_mapping_at(profile, profile->addresses.items[entry.first_address]);
        if (index == profile->mappings.count ||
            !string_starts_with(path_basename(profile->mappings.items[index].path), "libjemalloc"))
            break;
    }
    return entry;
}

/* What was allocated so far is a level too: a later dump of the process has all of it again. */
static void add_events(struct builder *builder, const struct heap_dump *dump, uint32_t *events)
{
    for (size_t i = 0; i < ARRAY_COUNT(sample_types); i++) {
        const bool is_bytes = string_equal(sample_types[i].unit, UNIT_NAME_BYTES);
        if (dump->has_allocated || sample_types[i].figure < DUMP_ALLOC_COUNT)
            events[i] = builder_add_event(
                builder, (struct event_record){.name = sample_types[i].name,
                                               .period = is_bytes ? dump->interval_bytes : 0,
                                               .unit = sample_types[i].unit,
                                               .flags = EVENT_IS_LEVEL | EVENT_IS_UNCOUNTED});
    }
}

static struct error *convert(struct conversion *conversion, const struct import_format *format,
                             size_t depth_limit)
{
    CLEANUP(heap_dump_deinit) struct heap_dump dump = {0};
    TRY(heap_dump_parse(&dump, conversion->file->bytes));
    CLEANUP(gperftools_stacks_deinit) struct gperftools_stacks stacks;
    gperftools_stacks_init(&stacks, conversion, format, &dump.stacks);
    uint32_t events[ARRAY_COUNT(sample_types)] = {0};
    add_events(conversion->builder, &dump, events);
    for (size_t i = 0; i < dump.figures.count; i++) {
        struct gperftools_entry entry = dump.stacks.entries.items[i];
        const bool is_cut = entry.depth >= depth_limit;
        entry = without_allocator(&dump.stacks, entry);
        entry.count = 1;
        struct sample sample = {.thread = stacks.thread,
                                .stack = gperftools_stack(&stacks, &entry, true, is_cut)};
        for (size_t type = 0; type < ARRAY_COUNT(sample_types); type++) {
            sample.event = events[type];
            sample.period = dump.figures.items[i].values[sample_types[type].figure];
            if (sample.event && sample.period)
                writer_add_sample(builder_writer(conversion->builder), &sample);
        }
    }
    const struct status_record status = conversion_blank_status();
    return conversion_finish(conversion, &status, dump.stacks.complete);
}

static bool recognise_gperftools(struct bytes file)
{
    return heap_dump_starts_with(file, GPERFTOOLS_HEAP_START);
}

static struct error *convert_gperftools(struct conversion *conversion)
{
    return convert(conversion, &gperftools_heap_format, GPERFTOOLS_DEPTH_LIMIT);
}

static bool recognise_jemalloc(struct bytes file)
{
    return heap_dump_starts_with(file, JEMALLOC_START);
}

static struct error *convert_jemalloc(struct conversion *conversion)
{
    return convert(conversion, &jemalloc_format, JEMALLOC_DEPTH_LIMIT);
}

const struct import_format gperftools_heap_format = {"gperftools", EMBED_ALL, recognise_gperftools,
                                                     convert_gperftools};
const struct import_format jemalloc_format = {"jemalloc", EMBED_ALL, recognise_jemalloc,
                                              convert_jemalloc};
