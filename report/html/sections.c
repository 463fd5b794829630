/* The views that the page shows. */
#include "report/html/page.h"
#include "report/views/views.h"

static const struct section {
    const char *key;
    const struct view *view;
    const char *by;
    size_t row_limit;
} sections[] = {
    {"summary", &summary_view, NULL, 11},
    {"advice", &advice_view, NULL, 50},
    {"timeline", &timeline_view, NULL, SIZE_MAX},
    {"functions", &hotspots_view, "function", SIZE_MAX},
    {"lines", &hotspots_view, "line", 500},
    {"modules", &hotspots_view, "module", 500},
    {"threads", &hotspots_view, "thread", 500},
    {"locks", &locks_view, "lock", 60},
    {"lock_sites", &locks_view, "site", 200},
    {"lock_functions", &locks_view, "function", 200},
    {"lock_threads", &locks_view, "thread", 200},
    {"waits", &waits_view, "site", 300},
    {"wait_threads", &waits_view, "thread", 300},
    {"topdown", &topdown_view, NULL, SIZE_MAX},
    {"topdown_functions", &topdown_view, "function", 2000},
    {"topdown_threads", &topdown_view, "thread", 2000},
    {"branches", &branches_view, "site", 300},
    {"branch_functions", &branches_view, "function", 200},
    {"branch_kinds", &branches_view, "kind", SIZE_MAX},
    {"system", &system_view, "metric", SIZE_MAX},
    {"cpus", &system_view, "cpu", SIZE_MAX},
    {"nodes", &system_view, "node", SIZE_MAX},
    {"info", &info_view, NULL, 2000},
};

struct table *section_of(struct document *document, const struct error *error)
{
    struct arena *arena = &document->arena;
    struct table *section = table_create(arena, NULL, 0);
    table_set(section, "missing", COLUMN_TEXT,
              value_text(error ? arena_string(arena, error->message) : NULL));
    if (error)
        return section;
    const string_vector *footnotes = &document->footnotes;
    table_set(section, "title", COLUMN_TEXT, value_text(document->title));
    table_set(section, "members", COLUMN_OBJECT, value_table(document->members));
    table_set(section, "rows", COLUMN_TABLE, value_table(document->rows));
    table_set(section, "omitted_rows", COLUMN_COUNT, value_number(document->omitted_rows));
    table_set(section, "warnings", COLUMN_TABLE, value_table(document->warnings));
    table_set(section, "footnotes", COLUMN_LIST,
              value_table(table_of_strings(arena, footnotes->items, footnotes->count)));
    return section;
}

struct table *page_rows(const struct html_page *page, const char *key)
{
    const struct table *section = document_get(&page->data, key).table;
    return (struct table *)table_get(section, 0, "rows").table;
}

struct error *page_add_sections(struct html_page *page)
{
    for (size_t i = 0; i < ARRAY_COUNT(sections); i++) {
        struct document *part = document_add_part(&page->data);
        AUTO_ERROR struct error *error = view_build(sections[i].view, page->profile, sections[i].by,
                                                    sections[i].row_limit, part);
        if (error && sections[i].view == &summary_view)
            return TAKE(error);
        if (error && error->kind != ERROR_NO_DATA)
            document_warn(&page->data, "section-missing", "%s", error->message);
        document_set(&page->data, sections[i].key, COLUMN_OBJECT,
                     value_table(section_of(part, error)));
    }
    return NULL;
}
