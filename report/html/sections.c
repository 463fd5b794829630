/* The views that the page shows: all that make a document from the query alone. */
#include "common/base/text.h"
#include "common/view/runs.h"
#include "report/html/page.h"
#include "report/views/views.h"

#define DEFAULT_ROW_LIMIT 300

static const struct {
    const struct view *view;
    const char *by; /* NULL for any */
    size_t rows;
} row_limits[] = {
    {&summary_view, NULL, 11},        {&timeline_view, NULL, SIZE_MAX}, {&locks_view, "group", 60},
    {&locks_view, "lock", 40},        {&waits_view, "event", 100},      {&topdown_view, NULL, 2000},
    {&gc_view, NULL, 2000},           {&system_view, NULL, SIZE_MAX},   {&info_view, NULL, 2000},
    {&memory_errors_view, NULL, 100}, {&hotspots_view, NULL, 100},
};

struct page_section {
    const char *by;
    const char *missing;
    const char *title;
    const struct table *members;
    struct table *rows;
    struct number_cell omitted_rows;
    const struct table *warnings;
    const struct table *footnotes;
};

static const struct column missing_columns[] = {
    DATA_COLUMN(page_section, by, COLUMN_TEXT),
    DATA_COLUMN(page_section, missing, COLUMN_TEXT),
};
static const struct column section_columns[] = {
    DATA_COLUMN(page_section, title, COLUMN_TEXT),
    DATA_COLUMN(page_section, members, COLUMN_OBJECT),
    DATA_COLUMN(page_section, rows, COLUMN_TABLE),
    DATA_COLUMN(page_section, omitted_rows, COLUMN_COUNT),
    DATA_COLUMN(page_section, warnings, COLUMN_TABLE),
    DATA_COLUMN(page_section, footnotes, COLUMN_LIST),
};

struct table *section_of(struct document *document, const char *by, const struct error *error)
{
    struct arena *arena = &document->arena;
    struct table *section = TABLE_CREATE(arena, missing_columns);
    struct page_section *row =
        TABLE_ADD(section, page_section, .by = by,
                  .missing = error ? arena_string(arena, error->message) : NULL);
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

const struct table *page_rows(const struct html_page *page, const struct view *view, const char *by)
{
    VECTOR_EACH (section, &page->sections)
        if (section->view == view && (!by || string_equal(section->by, by)))
            return section->rows;
    return NULL;
}

static size_t row_limit_of(const struct view *view, const char *by)
{
    for (size_t i = 0; i < ARRAY_COUNT(row_limits); i++)
        if (row_limits[i].view == view &&
            (!row_limits[i].by || string_equal(row_limits[i].by, by ?: "")))
            return row_limits[i].rows;
    return DEFAULT_ROW_LIMIT;
}

static struct error *add_section(struct html_page *page, const struct view *view, const char *by,
                                 struct table *sections)
{
    struct document *part = document_add_part(&page->data);
    AUTO_ERROR struct error *error =
        view_build(view, page->query, by, row_limit_of(view, by), part);
    if (error && view == &summary_view)
        return TAKE(error);
    if (error && error->kind == ERROR_FAILED)
        document_warn(&page->data, "section-missing", "%s", error->message);
    if (!error)
        vector_push(&page->sections, (struct built_section){view, by, part->rows});
    TABLE_ADD(sections, table_item, .table = section_of(part, by, error));
    return NULL;
}

static struct error *add_choices(struct html_page *page, const struct view *view,
                                 struct table *sections)
{
    if (!view->by)
        return add_section(page, view, NULL, sections);
    for (const char *rest = view->by; *rest; rest += *rest == '|') {
        const size_t size = strcspn(rest, "|");
        TRY(add_section(page, view, arena_copy(&page->data.arena, rest, size), sections));
        rest += size;
    }
    return NULL;
}

static bool is_shown(const struct view *view, const struct profile *profile)
{
    if (view == &stat_view) /* of one run it says little that the overview does not */
        return profile_repeat_count(profile) > 1;
    return view->build && !view->write && !view->operands && !view->opens_inputs;
}

struct page_view {
    const char *name;
    const char *summary;
    const char *text_by;
    const struct table *sections;
};

struct error *page_add_sections(struct html_page *page)
{
    static const struct column view_columns[] = {
        DATA_COLUMN(page_view, name, COLUMN_TEXT),
        DATA_COLUMN(page_view, summary, COLUMN_TEXT),
        DATA_COLUMN(page_view, text_by, COLUMN_TEXT),
        DATA_COLUMN(page_view, sections, COLUMN_LIST),
    };
    static const struct column member_columns[] = {DATA_COLUMN(page_members, views, COLUMN_TABLE)};
    struct table *views = TABLE_CREATE(&page->data.arena, view_columns);
    DOCUMENT_MEMBERS(&page->data, page_members, member_columns)->views = views;
    for (size_t i = 0; i < report_view_count; i++) {
        const struct view *view = report_views[i];
        if (!is_shown(view, page->profile))
            continue;
        struct table *sections = LIST_CREATE(&page->data.arena, table_item, table, COLUMN_OBJECT);
        TRY(add_choices(page, view, sections));
        TABLE_ADD(views, page_view, view->name, view->summary, view->text_by, sections);
    }
    return NULL;
}
