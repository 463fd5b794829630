/* The tables of screen.h. */
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/render/data.h"
#include "common/render/screen.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define GAP 2
#define BAR_WIDTH 10
#define USEFUL_NAME 24
#define USUAL_CELL_BYTES 256

static void append_real(struct buffer *text, enum column_type type, double real)
{
    if (type == COLUMN_CHANGE)
        buffer_printf(text, "%+.1f%%", real);
    else if (type == COLUMN_REAL)
        buffer_printf(text, fabs(real) < 1000 ? "%.2f" : "%.0f", real);
    else if (real > 0 && real < 0.05)
        buffer_append(text, "<0.1%", strlen("<0.1%"));
    else if (!signbit(real) && real < FIXED_LIMIT)
        buffer_append_string(text, format_fixed(real, 1, "%").text);
    else
        buffer_printf(text, "%.1f%%", real);
}

void screen_append_value(struct buffer *text, enum column_type type, struct value value)
{
    if (!value.present) {
        buffer_append_byte(text, '-');
        return;
    }
    switch (type) {
    case COLUMN_TEXT:
    case COLUMN_FUNCTION:
    case COLUMN_PATH:
        text_append_printable(text, value.text);
        break;
    case COLUMN_COUNT:
        buffer_append_string(text, format_count(value.number).text);
        break;
    case COLUMN_MAGNITUDE:
        buffer_append_string(text, format_magnitude(value.number).text);
        break;
    case COLUMN_ID:
        buffer_append_decimal(text, value.number);
        break;
    case COLUMN_DURATION:
        buffer_append_string(text, format_duration(value.number).text);
        break;
    case COLUMN_SIZE:
        buffer_append_string(text, format_size(value.number).text);
        break;
    case COLUMN_ADDRESS:
        buffer_printf(text, "0x%" PRIx64, value.number);
        break;
    case COLUMN_PERCENT:
    case COLUMN_CHANGE:
    case COLUMN_REAL:
    case COLUMN_BAR:
        append_real(text, type, value.real);
        break;
    case COLUMN_FLAG:
        buffer_append_string(text, value.number ? "yes" : "no");
        break;
    case COLUMN_LIST:
        list_append_joined(text, value.table, ", ");
        break;
    case COLUMN_TABLE:
    case COLUMN_OBJECT:
        break;
    }
}

static bool is_flexible(enum column_type type)
{
    return type == COLUMN_TEXT || type == COLUMN_FUNCTION || type == COLUMN_PATH ||
           type == COLUMN_LIST;
}

static size_t width_of(struct buffer *text)
{
    return text_is_plain(buffer_bytes(text)) ? text->size : text_width(buffer_string(text));
}

/* 0 for a column that is not shown. */
static size_t natural_width(const struct table *table, size_t index)
{
    const struct column *column = &table->columns[index];
    if (!column->heading || column->type == COLUMN_TABLE || column->type == COLUMN_OBJECT)
        return 0;
    AUTO_BUFFER struct buffer text = {0};
    size_t width = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const struct value value = column_value(column, table->rows[row]);
        if (!value.present)
            continue;
        if (column->type == COLUMN_BAR)
            return MAX(BAR_WIDTH, text_width(column->heading));
        text.size = 0;
        screen_append_value(&text, column->type, value);
        const size_t cell = text.size > width ? width_of(&text) : 0; /* no byte takes two cells */
        width = MAX(width, cell);
    }
    return width ? MAX(width, text_width(column->heading)) : 0;
}

static size_t useful_width(const struct column *column)
{
    return column->type == COLUMN_FUNCTION ? USEFUL_NAME
           : is_flexible(column->type)     ? NARROWEST_TEXT
                                           : SIZE_MAX;
}

static size_t wanted_width(const struct column *column)
{
    return column->wanted_width ?: useful_width(column);
}

/* With no column wider than its limit. */
static size_t line_width(const struct table *table, const size_t *widths,
                         size_t (*limit)(const struct column *column))
{
    size_t used = 0;
    for (size_t i = 0; i < table->column_count; i++)
        used += widths[i] ? MIN(widths[i], limit(&table->columns[i])) + GAP : 0;
    return used - MIN(used, GAP);
}

/*
 * On a narrow screen, bars go before names become useless, and then what only adds to the row's
 * first name: the paths after a function, or the functions and paths after a path. Last go
 * the columns that say that they may.
 */
static void drop_luxuries(const struct table *table, size_t *widths, size_t available)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].type == COLUMN_BAR &&
            line_width(table, widths, useful_width) > available)
            widths[i] = 0;
    const struct column *first = NULL;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!widths[i] || (column->type != COLUMN_FUNCTION && column->type != COLUMN_PATH))
            continue;
        if (first && (first->type == COLUMN_PATH || column->type == COLUMN_PATH) && !column->key &&
            line_width(table, widths, useful_width) > available)
            widths[i] = 0;
        first = first ?: column;
    }
    for (enum column_need need = NEEDED_LEAST; need > NEEDED_ALWAYS; need--)
        for (size_t i = 0; i < table->column_count; i++)
            if (table->columns[i].need == need &&
                line_width(table, widths, wanted_width) > available)
                widths[i] = 0;
}

/* Narrows the widest text until the line fits. A function's name is worth twice the others. */
static void fit(const struct table *table, size_t *widths, size_t available)
{
    drop_luxuries(table, widths, available);
    size_t used = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        widths[i] = MIN(widths[i], available);
        used += widths[i] ? widths[i] + GAP : 0;
    }
    for (; used > available + GAP; used--) {
        size_t widest = 0;
        size_t highest_claim = 0;
        for (size_t i = 0; i < table->column_count; i++) {
            const enum column_type type = table->columns[i].type;
            const size_t claim = type == COLUMN_FUNCTION ? widths[i] : widths[i] * 2;
            if (is_flexible(type) && widths[i] > NARROWEST_TEXT && claim > highest_claim) {
                highest_claim = claim;
                widest = i;
            }
        }
        if (!highest_claim)
            return;
        widths[widest]--;
    }
}

/* A name that must be shortened loses whole parts, and may then need far less than its column. */
static size_t shortened_width(const struct table *table, size_t index, size_t allowed)
{
    AUTO_BUFFER struct buffer name = {0};
    size_t width = MIN(text_width(table->columns[index].heading), allowed);
    for (size_t row = 0; row < table->row_count && width < allowed; row++) {
        const struct value value = table_value(table, row, index);
        name.size = 0;
        short_name_append(&name, value.present ? value.text : "-", allowed);
        const size_t cell = text_width(buffer_string(&name));
        width = MAX(width, cell);
    }
    return width;
}

/* Cuts the printable text down to `width` cells, and returns how many it takes. */
static size_t cut_to_width(struct buffer *text, enum column_type type, size_t width)
{
    const size_t whole_width = width_of(text);
    if (whole_width <= width)
        return whole_width;
    AUTO_FREE char *whole = buffer_take_string(text);
    if (type == COLUMN_FUNCTION)
        short_name_append(text, whole, width);
    else if (type == COLUMN_PATH)
        text_append_end(text, whole, width);
    else
        text_append_start(text, whole, width);
    return width_of(text);
}

static void print_aligned(struct output *output, enum style style, enum column_type type,
                          struct buffer *text, size_t width)
{
    const size_t padding = width - cut_to_width(text, type, width);
    const bool left = is_flexible(type) || type == COLUMN_BAR;
    buffer_append_repeated(&output->buffer, " ", left ? 0 : padding);
    screen_printable(output, style, buffer_bytes(text));
    buffer_append_repeated(&output->buffer, " ", left ? padding : 0);
}

/* Of the percentages, only the first is coloured: it is the one the rows are sorted by. */
static void print_cell(struct output *output, enum column_type type, struct value value,
                       size_t width, bool coloured, struct buffer *text)
{
    if (type == COLUMN_BAR) {
        screen_bar(output, STYLE_ACCENT, value.present ? value.real : 0, width);
        return;
    }
    screen_append_value(text, type, value);
    enum style style = !value.present || type == COLUMN_PATH ? STYLE_DIM : STYLE_PLAIN;
    if (value.present && coloured)
        style = style_for_heat(value.real);
    print_aligned(output, style, type, text, width);
}

/* With no row, the headings. */
static void print_line(struct output *output, const struct table *table, const void *row,
                       const size_t *widths, size_t indent)
{
    if (output->observer)
        output->observer->row(output->observer->context, table, row);
    AUTO_BUFFER struct buffer text = {0};
    buffer_reserve(&text, USUAL_CELL_BYTES);
    bool seen_percent = false;
    size_t gap = indent;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!widths[i])
            continue;
        buffer_append_repeated(&output->buffer, " ", gap);
        gap = GAP;
        const bool percent = column->type == COLUMN_PERCENT;
        text.size = 0;
        if (row) {
            print_cell(output, column->type, column_value(column, row), widths[i],
                       percent && !seen_percent, &text);
        } else {
            text_append_printable(&text, column->heading);
            print_aligned(output, STYLE_DIM, column->type, &text, widths[i]);
        }
        seen_percent |= percent;
    }
    screen_end_line(output);
}

void screen_table(struct output *output, const struct table *table, size_t indent)
{
    if (!table->row_count)
        return;
    AUTO_FREE size_t *widths = NEW_ARRAY(size_t, table->column_count);
    AUTO_FREE size_t *wanted = NEW_ARRAY(size_t, table->column_count);
    bool has_headings = false;
    for (size_t i = 0; i < table->column_count; i++) {
        widths[i] = wanted[i] = natural_width(table, i);
        has_headings |= widths[i] && *table->columns[i].heading;
    }
    fit(table, widths, screen_width(output) - MIN(indent, screen_width(output) / 2));
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].type == COLUMN_FUNCTION && widths[i] < wanted[i])
            widths[i] = shortened_width(table, i, widths[i]);
    if (has_headings)
        print_line(output, table, NULL, widths, indent);
    for (size_t row = 0; row < table->row_count; row++)
        print_line(output, table, table->rows[row], widths, indent);
}

void screen_fields(struct output *output, const struct table *table, size_t row, size_t indent)
{
    size_t width = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].heading && table_value(table, row, i).present)
            width = MAX(width, text_width(table->columns[i].heading) + GAP);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].heading || !table_value(table, row, i).present)
            continue;
        AUTO_BUFFER struct buffer text = {0};
        screen_append_value(&text, table->columns[i].type, table_value(table, row, i));
        buffer_append_repeated(&output->buffer, " ", indent);
        screen_field(output, STYLE_DIM, table->columns[i].heading, width);
        screen_wrap(output, STYLE_PLAIN, indent + width, buffer_string(&text));
    }
}
