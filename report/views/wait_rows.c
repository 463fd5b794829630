#include "report/views/wait_rows.h"

#include "common/base/file.h"
#include "common/cli/units.h"

struct site_cells site_cells(struct document *document, const struct profile *profile,
                             uint32_t location)
{
    const struct site site = site_at(profile, location);
    const struct function *function = &profile->functions.items[site.function];
    const char *path = profile->files.items[site.file].path;
    const char *source = site.function && !(function->flags & FUNCTION_UNNAMED)
                             ? profile->modules.items[function->module].name
                             : NULL;
    if (path && site.line)
        source = arena_format(&document->arena, "%s:%u", path_basename(path), site.line);
    return (struct site_cells){.function = function->name,
                               .file = path,
                               .line = nonzero_cell(site.line),
                               .source = source};
}

void locations_to_site(struct lock_catalog *catalog, uint32_t stack, u32_vector *locations)
{
    const uint32_t site = site_of_stack(&catalog->sites, stack);
    stack_locations(catalog->profile, stack, locations);
    while (locations->count && *vector_last(locations) != site)
        locations->count--;
}

const struct table *stack_list(struct document *document, struct lock_catalog *catalog,
                               uint32_t stack)
{
    const struct profile *profile = catalog->profile;
    AUTO_VECTOR u32_vector locations = {0};
    locations_to_site(catalog, stack, &locations);
    struct table *list = LIST_CREATE(&document->arena, text_item, text, COLUMN_FUNCTION);
    VECTOR_EACH (location, &locations)
        TABLE_ADD(list, text_item,
                  .text = profile->functions.items[site_at(profile, *location).function].name);
    return list;
}

struct real_cell share_cell(uint64_t part_ns, uint64_t whole_ns)
{
    return real_cell(whole_ns ? 100 * (double)part_ns / (double)whole_ns : NAN);
}

struct capture_cells describe_capture(struct document *document, const struct lock_catalog *catalog)
{
    if (catalog->lost_events)
        document_warn(document, "lock-events-lost",
                      "the kernel dropped %s events, so some waits are missing or cut short",
                      format_count(catalog->lost_events).text);
    if (catalog->query->options->cpus.count)
        document_warn(document, "filter-ignored", "--cpu does not apply: a wait is on no CPU");
    return (struct capture_cells){.mode = lock_mode_name(catalog->mode),
                                  .lost_events = number_cell(catalog->lost_events)};
}
