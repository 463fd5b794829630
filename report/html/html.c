/* kreport html: the other views in one file that opens offline. */
#include "common/base/version.h"
#include "common/render/escape.h"
#include "common/view/caption.h"
#include "report/html/assets.h"
#include "report/html/pack.h"
#include "report/html/page.h"
#include "report/views/views.h"

#define MEMBER(name) offsetof(struct html_options, name)
static const struct option_spec options[] = {
    {"title", 0, OPTION_STRING, MEMBER(title), "TEXT", "in place of the command"},
    {"listings", 0, OPTION_COUNT, MEMBER(listing_limit), "N",
     "include the source and assembly of N functions (default 20)"},
    {"syntax", 0, OPTION_CHOICE, MEMBER(listing.disassembler.syntax), "att|intel",
     "of x86 assembly (default att)"},
    {"objdump", 0, OPTION_STRING, MEMBER(listing.disassembler.objdump), "PATH",
     "the GNU objdump to disassemble with"},
    {"source-map", 0, OPTION_STRINGS, MEMBER(listing.source.prefix_maps), "OLD=NEW",
     "look under NEW for source recorded under OLD; repeatable"},
    {0},
};

static void page_deinit(struct html_page *page)
{
    document_deinit(&page->data);
    buffer_deinit(&page->templates);
    buffer_deinit(&page->dot);
    vector_deinit(&page->graph_ids);
}

static struct error *check_request(const struct html_options *chosen, const struct output *output)
{
    if (output->is_terminal)
        return error_usage("the HTML report is for a browser. Name a file, like -o report.html");
    VECTOR_EACH (map, &chosen->listing.source.prefix_maps)
        if (!strchr(*map, '='))
            return error_usage("--source-map takes OLD=NEW, not '%s'", *map);
    return NULL;
}

static const struct column member_columns[] = {
    DATA_COLUMN(page_members, warnings, COLUMN_TABLE),
    DATA_COLUMN(page_members, title, COLUMN_TEXT),
    DATA_COLUMN(page_members, version, COLUMN_TEXT),
    DATA_COLUMN(page_members, recording, COLUMN_OBJECT),
    DATA_COLUMN(page_members, measure, COLUMN_TEXT),
    DATA_COLUMN(page_members, amount, COLUMN_COUNT),
};

static void describe_measure(struct html_page *page, struct page_members *members)
{
    const struct measure *measure = page->query->sampled;
    members->measure = measure->is_cpu_time || !measure->event ? NULL : measure->title;
    if (measure->is_amount)
        members->amount = number_cell(page->query->sums->items[measure->event].base.weight);
    TABLE_COLUMN(page->data.members, page_members, amount)->type = measure->quantity->column;
}

static void append_page(struct buffer *html, struct html_page *page, const struct table *warnings)
{
    struct document *data = &page->data;
    const char *title = page->options->title ?: profile_caption(&data->arena, page->profile);
    struct page_members *members = DOCUMENT_MEMBERS(data, page_members, member_columns);
    members->warnings = warnings;
    members->title = title;
    members->version = KPROF_VERSION;
    members->recording = view_recording_table(page->query, &data->arena);
    describe_measure(page, members);

    AUTO_BUFFER struct buffer escaped_title = {0};
    AUTO_BUFFER struct buffer json = {0};
    AUTO_BUFFER struct buffer escaped_json = {0};
    escape_markup(&escaped_title, title);
    pack_append_json(&json, data->members);
    escape_json_for_markup(&escaped_json, buffer_bytes(&json));
    assets_append_page(html, buffer_bytes(&escaped_title), buffer_bytes(&escaped_json),
                       buffer_bytes(&page->templates));
}

static struct error *write_page(const struct view_request *request, struct document *document,
                                struct output *output)
{
    TRY(check_request(request->options, output));
    CLEANUP(page_deinit)
    struct html_page page = {request->query, request->profile, request->options};
    document_init(&page.data, html_view.name);
    TRY(page_add_sections(&page));
    page_add_calls(&page);
    page_add_listings(&page);
    page_add_pictures(&page);
    /* The page shows the recording's warnings and its own, and so does the terminal. */
    document_copy_warnings(document, &page.data);
    append_page(&output->buffer, &page, document->warnings);
    return NULL;
}

const struct view html_view = {
    .name = "html",
    .summary = "everything in one file to click through, offline",
    .weights = SAMPLED_WEIGHTS,
    .options = options,
    .options_size = sizeof(struct html_options),
    .option_defaults = &(const struct html_options){.listing_limit = 20},
    .write = write_page,
};
