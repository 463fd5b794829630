#include "report/views/wait_rows.h"

#include "common/base/file.h"
#include "common/cli/units.h"
#include "common/locks/wakers.h"

struct role_cells role_cells(enum role_evidence evidence)
{
    return (struct role_cells){wait_role_name(evidence_role(evidence)), evidence_name(evidence),
                               evidence_reason(evidence)};
}

struct waker_cells waker_cells(struct document *document, struct lock_catalog *catalog,
                               const struct waker *waker)
{
    const struct profile *profile = catalog->profile;
    if (waker->kind == WAKER_UNKNOWN || waker->kind == WAKER_NONE)
        return (struct waker_cells){0};
    struct waker_cells cells = {.kind = waker_kind_name(waker->kind)};
    const uint32_t function =
        site_at(profile, site_of_stack(&catalog->sites, waker->stack)).function;
    if (function >= FUNCTION_FIRST_REAL)
        cells.function = profile->functions.items[function].name;
    if (waker->thread) {
        cells.thread = profile->threads.items[waker->thread].name;
        cells.process = profile->threads.items[waker->thread].process;
    } else if (*waker->name) {
        cells.process = arena_string(&document->arena, waker->name);
    }
    const bool is_program = waker->kind == WAKER_THREAD || waker->kind == WAKER_PROCESS;
    cells.label = (is_program ? cells.function ?: cells.thread ?: cells.process : NULL) ?: cells.kind;
    return cells;
}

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

static void list_functions(struct table *list, const struct profile *profile,
                           const u32_vector *locations)
{
    VECTOR_EACH (location, locations)
        TABLE_ADD(list, text_item,
                  .text = profile->functions.items[site_at(profile, *location).function].name);
}

const struct table *site_stack_list(struct document *document, struct site_finder *sites,
                                    uint32_t stack)
{
    struct table *list = LIST_CREATE(&document->arena, text_item, text, COLUMN_FUNCTION);
    AUTO_VECTOR u32_vector locations = {0};
    locations_to_site(sites, stack, &locations);
    list_functions(list, sites->profile, &locations);
    return list;
}

const struct table *wait_stack_list(struct document *document, struct lock_catalog *catalog,
                                    uint32_t stack, uint32_t kernel_stack)
{
    if (!kernel_stack)
        return site_stack_list(document, &catalog->sites, stack);
    struct table *list = LIST_CREATE(&document->arena, text_item, text, COLUMN_FUNCTION);
    AUTO_VECTOR u32_vector locations = {0};
    stack_locations(catalog->profile, stack, &locations);
    list_functions(list, catalog->profile, &locations);
    stack_locations(catalog->profile, kernel_stack, &locations);
    list_functions(list, catalog->profile, &locations);
    return list;
}

const struct table *stack_list(struct document *document, struct lock_catalog *catalog,
                               uint32_t stack)
{
    return wait_stack_list(document, catalog, stack, STACK_EMPTY);
}

struct real_cell share_cell(uint64_t part_ns, uint64_t whole_ns)
{
    return real_cell(whole_ns ? 100 * (double)part_ns / (double)whole_ns : NAN);
}

struct capture_cells describe_capture(struct document *document, const struct lock_catalog *catalog)
{
    if (catalog->lost_events)
        document_warn(document, "lock-events-lost",
                      "the kernel dropped %s, so some waits are missing or cut short",
                      format_counted(catalog->lost_events, "events").text);
    if (catalog->query->options->cpus.count)
        document_warn(document, "filter-ignored", "--cpu does not apply: a wait is on no CPU");
    return (struct capture_cells){.mode = lock_mode_name(catalog->mode),
                                  .lost_events = number_cell(catalog->lost_events)};
}
