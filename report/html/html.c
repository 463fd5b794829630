/* kreport html: the other views in one file that opens offline. */
#include "common/base/version.h"
#include "common/query/filter.h"
#include "common/render/escape.h"
#include "common/view/caption.h"
#include "common/view/command.h"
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
    vector_deinit(&page->sections);
}

void page_add_template(struct html_page *page, const char *id, struct bytes markup)
{
    buffer_printf(&page->templates, "<template id=\"%s\">", id);
    buffer_append(&page->templates, markup.data, markup.size);
    buffer_append_string(&page->templates, "</template>\n");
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
    DATA_COLUMN(page_members, words, COLUMN_OBJECT),
};

/* The parts of a command that repeats the page's query. The script replaces some as it narrows. */
struct query_words {
    const char *inputs, *measure, *pid, *tid, *time, *other_filters;
    struct flag_cell narrows, hides;    /* filters take from the base; or only from what is shown */
    struct number_cell end_ns;          /* if --time gives one */
    struct number_cell clock_origin_ns; /* of the time axis, if --time must be on the clock */
};

static const char *take_words(struct arena *arena, struct buffer *words)
{
    const char *text = arena_string(arena, buffer_string(words));
    words->size = 0;
    return text;
}

static struct table *words_of(const struct query *query, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(query_words, inputs, COLUMN_TEXT),
        DATA_COLUMN(query_words, measure, COLUMN_TEXT),
        DATA_COLUMN(query_words, pid, COLUMN_TEXT),
        DATA_COLUMN(query_words, tid, COLUMN_TEXT),
        DATA_COLUMN(query_words, time, COLUMN_TEXT),
        DATA_COLUMN(query_words, other_filters, COLUMN_TEXT),
        DATA_COLUMN(query_words, narrows, COLUMN_FLAG),
        DATA_COLUMN(query_words, hides, COLUMN_FLAG),
        DATA_COLUMN(query_words, end_ns, COLUMN_DURATION),
        DATA_COLUMN(query_words, clock_origin_ns, COLUMN_ADDRESS),
    };
    struct table *table = TABLE_CREATE(arena, columns);
    struct query_words *row = TABLE_OBJECT(table, query_words);
    AUTO_BUFFER struct buffer words = {0};
    command_append_inputs(&words, query->profile, true);
    row->inputs = take_words(arena, &words);
    command_append_option(&words, "--event", query->options->event);
    command_append_option(&words, "--weight", query->options->weight);
    row->measure = take_words(arena, &words);
    command_append_numbers(&words, "--pid", &query->options->pids);
    row->pid = take_words(arena, &words);
    command_append_numbers(&words, "--tid", &query->options->tids);
    row->tid = take_words(arena, &words);
    command_append_time(&words, query);
    row->time = take_words(arena, &words);
    command_append_other_filters(&words, query->options);
    row->other_filters = take_words(arena, &words);
    row->narrows = flag_cell(filter_narrows(query));
    row->hides = flag_cell(query->options->focus || query->options->ignore);
    if (query->window.to_ns != UINT64_MAX)
        row->end_ns = number_cell(query->window.to_ns);
    const struct input *first = query->profile->inputs.items;
    if (time_range_is_on_clock(&query->options->time))
        row->clock_origin_ns = number_cell(first->header->start_unix_ns - first->offset_ns);
    return table;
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
    members->words = words_of(page->query, &data->arena);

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
    page_add_stacks(&page);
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
