/* The views that the page shows. */
#include "report/html/page.h"
#include "report/views/views.h"

#define SECTION(member) DATA_COLUMN(page_members, member, COLUMN_OBJECT)

static const struct section {
    struct column member;
    const struct view *view;
    const char *by;
    size_t row_limit;
} sections[] = {
    {SECTION(summary), &summary_view, NULL, 11},
    {SECTION(advice), &advice_view, NULL, 50},
    {SECTION(timeline), &timeline_view, NULL, SIZE_MAX},
    {SECTION(functions), &hotspots_view, "function", SIZE_MAX},
    {SECTION(lines), &hotspots_view, "line", 500},
    {SECTION(modules), &hotspots_view, "module", 500},
    {SECTION(threads), &hotspots_view, "thread", 500},
    {SECTION(locks), &locks_view, "group", 60},
    {SECTION(single_locks), &locks_view, "lock", 40},
    {SECTION(lock_sites), &locks_view, "site", 200},
    {SECTION(lock_functions), &locks_view, "function", 200},
    {SECTION(lock_threads), &locks_view, "thread", 200},
    {SECTION(waits), &waits_view, "site", 300},
    {SECTION(wait_threads), &waits_view, "thread", 300},
    {SECTION(wait_events), &waits_view, "event", 100},
    {SECTION(lives), &threads_view, "thread", 500},
    {SECTION(job_lives), &threads_view, "job", 200},
    {SECTION(heap), &heap_view, "site", 200},
    {SECTION(heap_functions), &heap_view, "function", 200},
    {SECTION(heap_sizes), &heap_view, "size", SIZE_MAX},
    {SECTION(heap_threads), &heap_view, "thread", 200},
    {SECTION(heap_classes), &heap_view, "class", 200},
    {SECTION(leaks), &leaks_view, NULL, 200},
    {SECTION(topdown), &topdown_view, NULL, SIZE_MAX},
    {SECTION(topdown_functions), &topdown_view, "function", 2000},
    {SECTION(topdown_threads), &topdown_view, "thread", 2000},
    {SECTION(branches), &branches_view, "site", 300},
    {SECTION(branch_functions), &branches_view, "function", 200},
    {SECTION(branch_kinds), &branches_view, "kind", SIZE_MAX},
    {SECTION(memory_errors), &memory_errors_view, NULL, 100},
    {SECTION(gc), &gc_view, NULL, 2000},
    {SECTION(io), &io_view, "target", 200},
    {SECTION(io_sites), &io_view, "site", 200},
    {SECTION(io_threads), &io_view, "thread", 200},
    {SECTION(io_devices), &io_view, "device", 200},
    {SECTION(system), &system_view, "metric", SIZE_MAX},
    {SECTION(cpus), &system_view, "cpu", SIZE_MAX},
    {SECTION(nodes), &system_view, "node", SIZE_MAX},
    {SECTION(info), &info_view, NULL, 2000},
};

struct page_section {
    const char *missing;
    const char *title;
    const struct table *members;
    struct table *rows;
    struct number_cell omitted_rows;
    const struct table *warnings;
    const struct table *footnotes;
};

static const struct column missing_columns[] = {DATA_COLUMN(page_section, missing, COLUMN_TEXT)};
static const struct column section_columns[] = {
    DATA_COLUMN(page_section, title, COLUMN_TEXT),
    DATA_COLUMN(page_section, members, COLUMN_OBJECT),
    DATA_COLUMN(page_section, rows, COLUMN_TABLE),
    DATA_COLUMN(page_section, omitted_rows, COLUMN_COUNT),
    DATA_COLUMN(page_section, warnings, COLUMN_TABLE),
    DATA_COLUMN(page_section, footnotes, COLUMN_LIST),
};

struct table *section_of(struct document *document, const struct error *error)
{
    struct arena *arena = &document->arena;
    struct table *section = TABLE_CREATE(arena, missing_columns);
    struct page_section *row = TABLE_ADD(
        section, page_section, .missing = error ? arena_string(arena, error->message) : NULL);
    if (error)
        return section;
    TABLE_ADD_COLUMNS(section, section_columns);
    const string_vector *footnotes = &document->footnotes;
    row->title = document->title;
    row->members = document->members;
    row->rows = document->rows;
    row->omitted_rows = number_cell(document->omitted_rows);
    row->warnings = document->warnings;
    row->footnotes = table_of_strings(arena, footnotes->items, footnotes->count);
    return section;
}

struct table *section_rows(const struct table *section)
{
    return TABLE_AT(section, page_section, 0)->rows;
}

struct error *page_add_sections(struct html_page *page)
{
    for (size_t i = 0; i < ARRAY_COUNT(sections); i++) {
        struct document *part = document_add_part(&page->data);
        AUTO_ERROR struct error *error =
            view_build(sections[i].view, page->query, sections[i].by, sections[i].row_limit, part);
        if (error && sections[i].view == &summary_view)
            return TAKE(error);
        if (error && error->kind != ERROR_NO_DATA)
            document_warn(&page->data, "section-missing", "%s", error->message);
        table_add_columns(page->data.members, &sections[i].member, 1);
        page->members = TABLE_OBJECT(page->data.members, page_members);
        column_set_table(&sections[i].member, page->members, section_of(part, error));
    }
    return NULL;
}
