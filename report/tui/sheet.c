#include "report/tui/sheet.h"

#include "common/base/text.h"

void sheet_destroy(struct sheet *sheet)
{
    if (!sheet)
        return;
    vector_deinit(&sheet->lines);
    vector_deinit(&sheet->shown);
    vector_deinit(&sheet->boxes);
    vector_deinit(&sheet->headings);
    vector_deinit(&sheet->warnings);
    arena_deinit(&sheet->arena);
    free(sheet);
}

static const char *kept_text(struct sheet_writer *writer, const char *text)
{
    return text ? arena_string(&writer->sheet->arena, text) : NULL;
}

static struct sheet_line *add_mark(struct sheet_writer *writer)
{
    vector_push(&writer->marks, (struct sheet_line){.offset = writer->output.buffer.size});
    return vector_last(&writer->marks);
}

static struct value keyed_value(const struct table *table, const void *row, const char *key,
                                enum cell_kind kind)
{
    for (const struct column *at = table->columns; at < table->columns + table->column_count; at++)
        if (at->key && COLUMN_KIND(at->type) == kind && string_equal(at->key, key))
            return column_value(at, row);
    return (struct value){0};
}

static const char *keyed_text(const struct table *table, const void *row, const char *key)
{
    const struct value value = keyed_value(table, row, key, CELL_TEXT);
    return value.present ? value.text : NULL;
}

static uint64_t keyed_number(const struct table *table, const void *row, const char *key)
{
    const struct value value = keyed_value(table, row, key, CELL_NUMBER);
    return value.present ? value.number : 0;
}

/* A table that is only for the screen has no keys. Where a lock is named too, it comes first. */
static const char *last_shown_function(const struct table *table, const void *row)
{
    for (size_t i = table->column_count; i-- > 0;) {
        const struct column *column = &table->columns[i];
        if (column->type == COLUMN_FUNCTION && column->heading && column_value(column, row).present)
            return column_value(column, row).text;
    }
    return NULL;
}

static struct line_topic topic_of_row(struct sheet_writer *writer, const struct table *table,
                                      const void *row)
{
    const uint64_t from_ns = keyed_number(table, row, "time_ns");
    const char *function = keyed_text(table, row, "function");
    if (!function && !table_has_key(table, "lock") && !table_has_key(table, "object"))
        function = last_shown_function(table, row);
    struct line_topic topic = {
        .function = kept_text(writer, function),
        .module = kept_text(writer, keyed_text(table, row, "module")),
        .file = kept_text(writer, keyed_text(table, row, "file")),
        .line = keyed_number(table, row, "line"),
        .pid = keyed_number(table, row, "pid"),
        .tid = keyed_number(table, row, "tid"),
    };
    if (table_has_key(table, "time_ns"))
        topic.time =
            (struct time_window){from_ns, from_ns + keyed_number(table, row, "duration_ns")};
    const struct option_spec *spec = writer->place ? writer->place->view->options : NULL;
    for (; spec && spec->name; spec++)
        if (spec->kind == OPTION_STRING && keyed_text(table, row, spec->name))
            topic.only = (struct setting){
                spec->name, kept_text(writer, keyed_text(table, row, spec->name)), SETTING_OF_VIEW};
    return topic;
}

static bool is_sortable(const struct column *column)
{
    return column->heading && *column->heading && COLUMN_KIND(column->type) != CELL_TABLE;
}

static void note_headings(struct sheet_writer *writer, const struct table *table)
{
    string_vector *headings = &writer->sheet->headings;
    for (size_t i = 0; i < table->column_count && table->row_count > 1; i++) {
        bool is_new = is_sortable(&table->columns[i]) && table_value(table, 0, i).present;
        VECTOR_EACH (known, headings)
            is_new = is_new && !string_equal(*known, table->columns[i].heading);
        if (is_new)
            vector_push(headings, kept_text(writer, table->columns[i].heading));
    }
}

static void note_sort_key(struct sheet_writer *writer, struct sheet_line *mark,
                          const struct table *table, const void *row)
{
    const char *heading = writer->place ? writer->place->sort_heading : NULL;
    for (size_t i = 0; heading && i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!is_sortable(column) || !string_equal(column->heading, heading))
            continue;
        mark->sort_key = column_value(column, row);
        mark->sort_kind = COLUMN_KIND(column->type);
        if (mark->sort_key.present && mark->sort_kind == CELL_TEXT)
            mark->sort_key.text = kept_text(writer, mark->sort_key.text);
    }
}

/* Until the lines are numbered, a mark's `headings` says which of these it is. */
enum {
    MARK_OF_HEADINGS = 1,
    MARK_OF_ROW
};

static void note_row(void *context, const struct table *table, const void *row)
{
    struct sheet_writer *writer = context;
    struct sheet_line *mark = add_mark(writer);
    mark->headings = row ? MARK_OF_ROW : MARK_OF_HEADINGS;
    if (!row) {
        note_headings(writer, table);
        return;
    }
    mark->topic = topic_of_row(writer, table, row);
    note_sort_key(writer, mark, table, row);
}

static void note_function(void *context, struct named_function function)
{
    struct sheet_writer *writer = context;
    struct sheet_line *mark = add_mark(writer);
    mark->topic =
        (struct line_topic){kept_text(writer, function.name), kept_text(writer, function.module)};
    mark->depth = function.depth;
}

void sheet_writer_note_choice(struct sheet_writer *writer, uint32_t choice)
{
    add_mark(writer)->choice = choice;
}

void sheet_writer_init(struct sheet_writer *writer, const struct place *place, size_t width)
{
    *writer = (struct sheet_writer){
        .output = {.is_terminal = true,
                   .width = (uint32_t)width,
                   .colour = true,
                   .observer = &writer->observer,
                   .fd = -1},
        .sheet = NEW(struct sheet),
        .place = place,
        .observer = {note_row, note_function, writer},
    };
}

static void split_lines(struct sheet_writer *writer)
{
    struct sheet *sheet = writer->sheet;
    char *const text = arena_string(&sheet->arena, buffer_string(&writer->output.buffer));
    size_t next_mark = 0;
    uint32_t headings = 0;
    for (char *rest = text; rest && *rest;) {
        const char *start = strsep(&rest, "\n");
        const size_t end = (size_t)(start - text) + strlen(start);
        struct sheet_line line = {0};
        while (next_mark < writer->marks.count && writer->marks.items[next_mark].offset <= end)
            line = writer->marks.items[next_mark++];
        line.text = start;
        if (line.headings != MARK_OF_ROW)
            headings = line.headings ? (uint32_t)sheet->lines.count + 1 : 0;
        line.headings = line.headings == MARK_OF_ROW ? headings : 0;
        vector_push(&sheet->lines, line);
    }
}

/* Names from the first, and figures from the largest. What was not measured is always last. */
static int compare_lines(const void *left, const void *right, void *is_reversed)
{
    const struct sheet_line *a = left, *b = right;
    int order = COMPARE(b->sort_key.present, a->sort_key.present);
    if (!order && a->sort_key.present) {
        order = a->sort_kind == CELL_TEXT   ? strcmp(a->sort_key.text, b->sort_key.text)
                : a->sort_kind == CELL_REAL ? COMPARE(b->sort_key.real, a->sort_key.real)
                                            : COMPARE(b->sort_key.number, a->sort_key.number);
        order = *(const bool *)is_reversed ? -order : order;
    }
    return order ?: COMPARE(a->offset, b->offset);
}

/* The lines are sorted and not the rows, as a view's own layout may rest on their order. */
static void sort_tables(struct sheet *sheet, bool is_reversed)
{
    struct sheet_line *lines = sheet->lines.items;
    for (size_t first = 0, end; first < sheet->lines.count; first = end) {
        for (end = first + 1; end < sheet->lines.count && lines[first].headings &&
                              lines[end].headings == lines[first].headings;)
            end++;
        qsort_r(lines + first, end - first, sizeof(*lines), compare_lines, &is_reversed);
    }
}

struct sheet *sheet_writer_finish(struct sheet_writer *writer)
{
    split_lines(writer);
    if (writer->place && writer->place->sort_heading)
        sort_tables(writer->sheet, writer->place->is_sort_reversed);
    sheet_apply_folds(writer->sheet);
    output_deinit(&writer->output);
    vector_deinit(&writer->marks);
    return TAKE(writer->sheet);
}

void sheet_apply_folds(struct sheet *sheet)
{
    sheet->shown.count = 0;
    uint32_t deepest = UINT32_MAX;
    for (uint32_t i = 0; i < sheet->lines.count; i++) {
        const struct sheet_line *line = &sheet->lines.items[i];
        if (line->depth > deepest)
            continue;
        deepest = line->is_folded ? line->depth : UINT32_MAX;
        vector_push(&sheet->shown, i);
    }
}

bool sheet_line_has_children(const struct sheet *sheet, size_t line)
{
    const struct sheet_line *lines = sheet->lines.items;
    return lines[line].depth && line + 1 < sheet->lines.count &&
           lines[line + 1].depth > lines[line].depth;
}

void sheet_append_plain(struct buffer *plain, const char *text)
{
    for (enum style style; *text;)
        if (!screen_read_style(&text, &style))
            buffer_append_byte(plain, (uint8_t)*text++);
}
