/* Which data the samples touched: by object, cache line, site and NUMA node. */
#include "common/base/text.h"
#include "report/views/data_rows.h"
#include "report/views/views.h"

#include <inttypes.h>

#define EXPLAINED_LINES 3

struct data_view_options {
    enum address_choice addresses;
};

static const struct option_spec option_specs[] = {
    {"addresses", 0, OPTION_CHOICE, offsetof(struct data_view_options, addresses),
     "hardware|registers", "which to show of a recording that has both (default hardware)"},
    {0},
};

#define PLACE_COLUMNS(part)                                                          \
    KEYED_COLUMN(data_row, part.function, #part "_function", NULL, COLUMN_FUNCTION), \
        KEYED_COLUMN(data_row, part.file, #part "_file", NULL, COLUMN_PATH),         \
        KEYED_COLUMN(data_row, part.line, #part "_line", NULL, COLUMN_ID)

static const struct column cost_columns[] = {
    COLUMN(data_row, self_pct, "Self", COLUMN_PERCENT),
    COLUMN(data_row, samples, "Samples", COLUMN_COUNT),
    DATA_COLUMN(data_row, self_ns, COLUMN_DURATION),
    COLUMN(data_row, latency_pct, "Latency", COLUMN_PERCENT),
    COLUMN(data_row, latency_cycles, "Cycles", COLUMN_REAL),
    COLUMN(data_row, miss_pct, "L1 miss", COLUMN_PERCENT),
    DATA_COLUMN(data_row, memory_pct, COLUMN_PERCENT),
    DATA_COLUMN(data_row, modified_pct, COLUMN_PERCENT),
    COLUMN(data_row, threads, "Threads", COLUMN_COUNT),
};
static const struct column object_columns[] = {
    COLUMN(data_row, object, "Object", COLUMN_FUNCTION),
    COLUMN(data_row, sharing, "Sharing", COLUMN_TEXT),
    COLUMN(data_row, size_bytes, "Size", COLUMN_SIZE),
    DATA_COLUMN(data_row, kind, COLUMN_TEXT),
    DATA_COLUMN(data_row, variable, COLUMN_TEXT),
    DATA_COLUMN(data_row, module, COLUMN_TEXT),
    PART_COLUMN(data_row, site., function, "Mostly in", COLUMN_FUNCTION),
    PART_COLUMN(data_row, site., file, NULL, COLUMN_PATH),
    PART_COLUMN(data_row, site., line, NULL, COLUMN_ID),
    KEYED_COLUMN(data_row, allocation.function, "alloc_function", NULL, COLUMN_FUNCTION),
    KEYED_COLUMN(data_row, allocation.file, "alloc_file", NULL, COLUMN_PATH),
    KEYED_COLUMN(data_row, allocation.line, "alloc_line", NULL, COLUMN_ID),
};
static const struct column line_columns[] = {
    COLUMN(data_row, address, "Line at", COLUMN_ADDRESS),
    COLUMN(data_row, object, "Object", COLUMN_FUNCTION),
    COLUMN(data_row, sharing, "Sharing", COLUMN_TEXT),
    DATA_COLUMN(data_row, pid, COLUMN_ID),
    DATA_COLUMN(data_row, fields, COLUMN_LIST),
    DATA_COLUMN(data_row, parties, COLUMN_TABLE),
};
static const struct column site_columns[] = {
    PART_COLUMN(data_row, site., function, "Function", COLUMN_FUNCTION),
    PART_COLUMN(data_row, site., file, NULL, COLUMN_PATH),
    PART_COLUMN(data_row, site., line, NULL, COLUMN_ID),
    SCREEN_COLUMN(data_row, site.source, "Source", COLUMN_PATH),
    DATA_COLUMN(data_row, object, COLUMN_TEXT),
    DATA_COLUMN(data_row, no_address, COLUMN_TEXT),
    SCREEN_COLUMN(data_row, touches, "Object", COLUMN_FUNCTION),
    COLUMN(data_row, sharing, "Sharing", COLUMN_TEXT),
    DATA_COLUMN(data_row, stride_bytes, COLUMN_REAL),
    SCREEN_COLUMN(data_row, stride, "Stride", COLUMN_TEXT),
    PLACE_COLUMNS(loop),
    SCREEN_COLUMN(data_row, loop.source, "Loop", COLUMN_PATH),
};
static const struct column node_columns[] = {
    COLUMN(data_row, node, "Node", COLUMN_ID),
    COLUMN(data_row, remote_pct, "Remote", COLUMN_PERCENT),
    COLUMN(data_row, object, "Mostly", COLUMN_FUNCTION),
};

static const struct column party_columns[] = {
    COLUMN(party_row, samples, "Samples", COLUMN_COUNT),
    COLUMN(party_row, offset_bytes, "Offset", COLUMN_ID),
    COLUMN(party_row, field, "Field", COLUMN_FUNCTION),
    SCREEN_COLUMN(party_row, does, "Access", COLUMN_TEXT),
    DATA_COLUMN(party_row, writes, COLUMN_FLAG),
    DATA_COLUMN(party_row, pid, COLUMN_ID),
    COLUMN(party_row, thread, "Thread", COLUMN_TEXT),
    COLUMN(party_row, tid, "TID", COLUMN_ID),
    PART_COLUMN(party_row, site., function, "Function", COLUMN_FUNCTION),
    PART_COLUMN(party_row, site., file, NULL, COLUMN_PATH),
    PART_COLUMN(party_row, site., line, NULL, COLUMN_ID),
    SCREEN_COLUMN(party_row, site.source, "Source", COLUMN_PATH),
};

struct data_sheet {
    struct document *document;
    const struct profile *profile;
    struct data_usage usage;
    struct cache_lines lines;
    struct data_groups groups;
};

static void sheet_deinit(struct data_sheet *sheet)
{
    data_groups_deinit(&sheet->groups);
    cache_lines_deinit(&sheet->lines);
    data_usage_deinit(&sheet->usage);
}

static const struct data_object *object_at(const struct data_sheet *sheet, uint64_t object)
{
    return &sheet->usage.objects.all.items[object];
}

static const char *object_name(const struct data_sheet *sheet, uint64_t object)
{
    return arena_string(&sheet->document->arena, object_at(sheet, object)->name);
}

static struct data_row *add_row(const struct data_sheet *sheet, const struct data_tally *tally,
                                uint32_t thread_count)
{
    const struct data_usage *usage = &sheet->usage;
    return TABLE_ADD(sheet->document->rows, data_row, .samples = number_cell(tally->samples),
                     .self_pct = share_cell(tally->samples, usage->base.samples),
                     .self_ns = number_cell(data_time_ns(usage, tally->samples)),
                     .threads = number_cell(thread_count),
                     .latency_pct = share_cell(tally->latency_cycles, usage->base_latency_cycles),
                     .latency_cycles = real_cell(
                         tally->timed_samples
                             ? round((double)tally->latency_cycles / (double)tally->timed_samples)
                             : NAN),
                     .miss_pct = share_cell(tally->missed_samples, tally->levelled_samples),
                     .memory_pct = share_cell(tally->memory_samples, tally->levelled_samples),
                     .modified_pct = share_cell(tally->modified_samples, tally->levelled_samples));
}

static struct site_cells commonest_site(const struct data_sheet *sheet,
                                        const struct data_group *group, enum data_trait trait)
{
    return site_cells(sheet->document, sheet->profile, (uint32_t)group->traits[trait].value);
}

static void fill_object(const struct data_sheet *sheet, const struct data_group *group,
                        struct data_row *row)
{
    const struct profile *profile = sheet->profile;
    const struct data_object *object = object_at(sheet, group->traits[DATA_OBJECT].value);
    row->kind = data_kind_name(object->kind);
    row->size_bytes = nonzero_cell(object->size_bytes);
    row->site = commonest_site(sheet, group, DATA_SITE);
    if (object->kind == DATA_IMAGE) {
        row->module = profile->modules.items[object->module].name;
        row->variable = object->size_bytes ? object_name(sheet, object->whole) : NULL;
    } else if (object->kind == DATA_BLOCK) {
        row->allocation = (struct site_cells){profile->functions.items[object->site.function].name,
                                              profile->files.items[object->site.file].path,
                                              nonzero_cell(object->site.line)};
    }
}

static void fill_site(const struct data_sheet *sheet, const struct data_group *group,
                      struct data_row *row)
{
    struct arena *arena = &sheet->document->arena;
    row->site = commonest_site(sheet, group, DATA_SITE);
    row->no_address = access_gap_name(data_group_gap(group));
    row->touches = row->object ?: arena_format(arena, "(%s)", row->no_address);
    int64_t stride_bytes;
    if (!data_group_stride(group, &stride_bytes))
        return;
    row->stride_bytes = real_cell((double)stride_bytes);
    row->loop = commonest_site(sheet, group, DATA_LOOP);
    row->stride = stride_text(arena, stride_bytes);
}

static void fill_node(UNUSED const struct data_sheet *sheet, const struct data_group *group,
                      struct data_row *row)
{
    row->node = number_cell(group->traits[DATA_NODE].value);
    row->remote_pct = share_cell(group->remote.samples, group->located_samples);
}

static void add_parties(const struct data_sheet *sheet, const struct cache_line *line,
                        struct data_row *row)
{
    struct arena *arena = &sheet->document->arena;
    struct table *parties = TABLE_CREATE(arena, party_columns);
    struct table *fields = LIST_CREATE(arena, text_item, text, COLUMN_TEXT);
    for (uint32_t i = 0; i < line->party_count; i++) {
        const struct line_party *party = &sheet->lines.parties.items[line->first_party + i];
        const struct thread *thread = &sheet->profile->threads.items[party->thread];
        const char *field =
            data_field_name(&sheet->usage.objects, arena, party->object, party->offset);
        TABLE_ADD(parties, party_row, number_cell(party->samples), number_cell(party->line_offset),
                  nonzero_cell(thread->pid), nonzero_cell(thread->tid), field, thread->name,
                  party->writes ? "writes" : "reads", flag_cell(party->writes),
                  site_cells(sheet->document, sheet->profile, party->site));
        size_t known = 0;
        while (known < fields->row_count &&
               !string_equal(TABLE_AT(fields, text_item, known)->text, field))
            known++;
        if (known == fields->row_count)
            TABLE_ADD(fields, text_item, field);
    }
    row->parties = parties;
    row->fields = fields;
}

static void add_lines(const struct data_sheet *sheet, size_t row_limit)
{
    const size_t count = MIN(sheet->lines.all.count, row_limit);
    for (size_t i = 0; i < count; i++) {
        const struct cache_line *line = &sheet->lines.all.items[i];
        struct data_row *row = add_row(sheet, &line->tally, line->thread_count);
        row->address = number_cell(line->address);
        row->pid = nonzero_cell(sheet->profile->threads.items[line->thread].pid);
        row->object = object_name(sheet, object_at(sheet, line->object)->whole);
        row->sharing = sharing_name(line->sharing);
        if (line->sharing)
            add_parties(sheet, line, row);
    }
    sheet->document->omitted_rows = sheet->lines.all.count - count;
}

#define COLUMNS(columns) (columns), ARRAY_COUNT(columns)

static const struct data_layout {
    const char *by;
    const struct column *columns;
    size_t column_count;
    enum data_grouping grouping;
    /* NULL for cache lines. */
    void (*fill)(const struct data_sheet *sheet, const struct data_group *group,
                 struct data_row *row);
} layouts[] = {
    {"object", COLUMNS(object_columns), GROUP_BY_OBJECT, fill_object},
    {"site", COLUMNS(site_columns), GROUP_BY_SITE, fill_site},
    {"node", COLUMNS(node_columns), GROUP_BY_NODE, fill_node},
    {"cacheline", COLUMNS(line_columns)},
};

static void add_groups(struct data_sheet *sheet, const struct data_layout *layout)
{
    data_groups_init(&sheet->groups, &sheet->usage, layout->grouping, &sheet->lines);
    VECTOR_EACH (group, &sheet->groups.all) {
        struct data_row *row = add_row(sheet, &group->tally, group->thread_count);
        if (group->traits[DATA_OBJECT].samples)
            row->object = object_name(sheet, group->traits[DATA_OBJECT].value);
        row->sharing = sharing_name(data_group_sharing(group));
        layout->fill(sheet, group, row);
    }
}

static void suggest_heap(const struct data_sheet *sheet)
{
    const struct data_group *top = sheet->groups.all.items;
    const char *name = top ? object_at(sheet, top->traits[DATA_OBJECT].value)->name : "";
    if (string_equal(name, "[heap]") || string_starts_with(name, "[anonymous"))
        document_footnote(sheet->document,
                          "With krecord --data --heap, large heap blocks are named after the line "
                          "that allocated them; with --heap=exact, small ones too.");
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct data_view_options *options = request->options;
    const struct data_layout *layout = layouts;
    while (layout->fill && !string_equal(layout->by, request->by))
        layout++;
    table_add_columns(DOCUMENT_ROWS(document, cost_columns), layout->columns, layout->column_count);
    CLEANUP(sheet_deinit) struct data_sheet sheet = {document, request->profile};
    TRY(data_usage_init(&sheet.usage, request->query, options->addresses));
    cache_lines_init(&sheet.lines, &sheet.usage);
    if (layout->fill)
        add_groups(&sheet, layout);
    else
        add_lines(&sheet, request->row_limit);
    if (!document->rows->row_count && !document->omitted_rows)
        return data_explain_none(&sheet.usage);
    data_describe(document, &sheet.usage, &sheet.lines);
    if (layout->grouping == GROUP_BY_NODE)
        data_describe_nodes(document, &sheet.usage, &sheet.groups);
    else
        suggest_heap(&sheet);
    return NULL;
}

static void print(const struct document *document, struct output *output)
{
    screen_table(output, document->rows, 0);
    for (size_t i = 0, explained = 0; i < document->rows->row_count && explained < EXPLAINED_LINES;
         i++) {
        const struct data_row *row = TABLE_AT(document->rows, data_row, i);
        if (!row->parties)
            continue;
        screen_heading(output, "%s sharing in the line at 0x%" PRIx64,
                       string_equal(row->sharing, "false") ? "False" : "True",
                       cell_number(row->address));
        screen_table(output, row->parties, 2);
        explained++;
    }
}

const struct view data_view = {
    .name = "data",
    .summary = "which data costs the time; false sharing, strides, NUMA (krecord --data)",
    .by = "object|cacheline|site|node",
    .text_rows = 20,
    .options = option_specs,
    .options_size = sizeof(struct data_view_options),
    .build = build,
    .print = print,
};
