/* kreport leaks: memory that nothing points to, or that keeps growing. */
#include "common/query/filter.h"
#include "common/render/short_name.h"
#include "report/views/heap_rows.h"
#include "report/views/views.h"

#define SHOWN_CALLERS 2
#define CALLER_WIDTH 28

static const struct column columns[] = {
    COLUMN(leak_row, verdict, "Verdict", COLUMN_TEXT),
    COLUMN(leak_row, bytes, "Size", COLUMN_SIZE),
    SCREEN_COLUMN(leak_row, error, "", COLUMN_TEXT),
    COLUMN(leak_row, count, "Blocks", COLUMN_COUNT),
    COLUMN(leak_row, growth_bytes_per_s, "Growth/s", COLUMN_SIZE),
    PART_COLUMN(leak_row, site., function, "Function", COLUMN_FUNCTION),
    PART_COLUMN(leak_row, site., file, NULL, COLUMN_PATH),
    PART_COLUMN(leak_row, site., line, NULL, COLUMN_ID),
    SCREEN_COLUMN(leak_row, site.source, "Source", COLUMN_PATH),
    SCREEN_COLUMN(leak_row, callers, "Called from", COLUMN_TEXT),
    DATA_COLUMN(leak_row, stack, COLUMN_LIST),
    DATA_COLUMN(leak_row, error_bytes, COLUMN_SIZE),
    DATA_COLUMN(leak_row, indirect_bytes, COLUMN_SIZE),
};

struct leak_members {
    const char *source;
    struct number_cell unreachable_bytes, unreachable_count;
    struct number_cell growing_bytes;
    struct number_cell live_bytes;
    struct number_cell scanned_processes;
};

static const struct column member_columns[] = {
    DATA_COLUMN(leak_members, source, COLUMN_TEXT),
    DATA_COLUMN(leak_members, unreachable_bytes, COLUMN_SIZE),
    DATA_COLUMN(leak_members, unreachable_count, COLUMN_COUNT),
    DATA_COLUMN(leak_members, growing_bytes, COLUMN_SIZE),
    DATA_COLUMN(leak_members, live_bytes, COLUMN_SIZE),
    DATA_COLUMN(leak_members, scanned_processes, COLUMN_COUNT),
};

static const char *nearest_callers(struct arena *arena, const struct table *stack)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t level = 1; level <= SHOWN_CALLERS && level < stack->row_count; level++) {
        const char *name = TABLE_AT(stack, text_item, stack->row_count - 1 - level)->text;
        buffer_append_string(&text, level > 1 ? " < " : "");
        short_name_append(&text, name, CALLER_WIDTH);
        if (strcmp(name, "main") == 0)
            break;
    }
    return text.size ? arena_string(arena, buffer_string(&text)) : NULL;
}

static void add_row(struct document *document, struct leaks *leaks, const struct leak *leak)
{
    const struct table *stack = allocation_stack(document, &leaks->finder, leak->stack);
    const struct site_cells site =
        site_cells(document, leaks->usage.query->profile, leak->location);
    const bool is_lost = leak->verdict == LEAK_UNREACHABLE;
    TABLE_ADD(
        document->rows, leak_row, .verdict = leak_verdict_name(leak->verdict), .site = site,
        .bytes = number_cell(heap_whole(leak->amount.bytes)),
        .count = number_cell(heap_whole(leak->amount.count)),
        .growth_bytes_per_s =
            number_cell(isnan(leak->bytes_per_s) ? NOT_MEASURED : heap_whole(leak->bytes_per_s)),
        .error_bytes = number_cell(heap_whole(heap_amount_error(leak->amount))),
        .error = error_text(&document->arena, &leaks->usage, leak->amount),
        .indirect_bytes = number_cell(is_lost ? heap_whole(leak->indirect_bytes) : NOT_MEASURED),
        .stack = stack, .callers = nearest_callers(&document->arena, stack));
}

static const char *title_of(struct document *document, const struct leak_members *members)
{
    AUTO_BUFFER struct buffer title = {0};
    const uint64_t count = cell_number(members->unreachable_count);
    const uint64_t growing = cell_number(members->growing_bytes);
    if (count != NOT_MEASURED && count)
        buffer_printf(&title, "%s in %s %s was unreachable at exit",
                      format_size(cell_number(members->unreachable_bytes)).text,
                      format_count(count).text, count == 1 ? "block" : "blocks");
    else if (count != NOT_MEASURED)
        buffer_append_string(&title, "No block was unreachable at exit");
    if (growing != NOT_MEASURED && growing)
        buffer_printf(&title, "%s%s is at sites that keep growing", title.size ? "; " : "",
                      format_size(growing).text);
    else if (growing != NOT_MEASURED && !document->rows->row_count)
        buffer_append_string(&title,
                             title.size ? ", and no site keeps growing" : "No site keeps growing");
    return title.size ? arena_string(&document->arena, buffer_string(&title))
                      : "Nothing could be judged";
}

static void add_totals(struct document *document, const struct leaks *leaks)
{
    const struct heap_usage *usage = &leaks->usage;
    struct heap_amount sums[2] = {0};
    VECTOR_EACH (leak, &leaks->all)
        heap_amount_add(&sums[leak->verdict], leak->amount);
    struct leak_members *members = DOCUMENT_MEMBERS(document, leak_members, member_columns);
    members->source = heap_source_name(usage->source);
    members->scanned_processes = number_cell(leaks->scanned_count);
    if (leaks->scanned_count) {
        members->unreachable_bytes = number_cell(heap_whole(sums[LEAK_UNREACHABLE].bytes));
        members->unreachable_count = number_cell(heap_whole(sums[LEAK_UNREACHABLE].count));
    }
    if (leaks->judged_ns)
        members->growing_bytes = number_cell(heap_whole(sums[LEAK_GROWING].bytes));
    if (heap_measures(usage, HEAP_LIVE))
        members->live_bytes = number_cell(heap_whole(heap_total(usage, HEAP_LIVE).bytes));
    document->title = title_of(document, members);
}

/* An empty list is no clean bill of health. */
static void explain_limits(struct document *document, const struct leaks *leaks)
{
    const struct heap_usage *usage = &leaks->usage;
    const struct number_cell live = MEMBERS_OF(document, leak_members)->live_bytes;
    if (!leaks->judged_ns)
        document_footnote(document, "Growth was not judged: that takes at least a second.");
    if (usage->source == HEAP_PAGE_FAULTS)
        document_footnote(document, "From page faults: a site grows if it keeps touching new "
                                    "memory while the resident size rises as fast.");
    else if (usage->source != HEAP_EXACT)
        document_footnote(document, "Unreachable blocks were not looked for: that takes "
                                    "--heap=exact, and a program that exits.");
    else if (leaks->unscanned_count)
        document_footnote(document,
                          "Unreachable blocks were not looked for in %zu of %zu processes, which "
                          "were killed, execed, ran on, or could not be scanned.",
                          leaks->unscanned_count, leaks->unscanned_count + leaks->scanned_count);
    if (usage->unscanned_threads && leaks->all.count)
        document_footnote(document,
                          "Other threads were alive at exit. A block that one of them held only in "
                          "a register counts as unreachable.");
    if (cell_known(live) && cell_number(live))
        document_footnote(document, "%s in all was not freed: kreport heap --weight live",
                          format_size(cell_number(live)).text);
}

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_LEAKS struct leaks leaks;
    TRY(leaks_init(&leaks, request->query));
    bool shows_any = !leaks.usage.sites.count;
    VECTOR_EACH (site, &leaks.usage.sites)
        shows_any |= site->selection == SELECTION_SHOWN;
    if (!shows_any)
        return filter_explain_empty(request->query, "allocations");
    DOCUMENT_ROWS(document, columns);
    const size_t count = MIN(leaks.all.count, request->row_limit);
    document->omitted_rows = leaks.all.count - count;
    for (size_t i = 0; i < count; i++)
        add_row(document, &leaks, &leaks.all.items[i]);
    add_totals(document, &leaks);
    explain_limits(document, &leaks);
    explain_heap(document, &leaks.usage);
    return NULL;
}

static void print(const struct document *document, struct output *output)
{
    if (document->rows->row_count)
        screen_table(output, document->rows, 0);
    else
        screen_paragraph(output, STYLE_PLAIN, 0, "No leak was found.");
}

const struct view leaks_view = {
    .name = "leaks",
    .summary = "memory that nothing points to at exit, or that keeps growing",
    .text_rows = 25,
    .build = build,
    .print = print,
};
