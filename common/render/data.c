#include "common/render/data.h"

#include "common/render/escape.h"

#include <inttypes.h>

static void json_append_table(struct buffer *buffer, const struct table *table);

/* Six decimals at most and never an exponent, so that sort -n and awk read it too. */
static void append_real(struct buffer *buffer, double real)
{
    const double millionths = round(fabs(real) * 1e6);
    if (millionths >= 0x1p63) {
        buffer_printf(buffer, "%.0f", real);
        return;
    }
    const uint64_t scaled = (uint64_t)millionths;
    if (real < 0 && scaled)
        buffer_append_byte(buffer, '-');
    buffer_append_decimal(buffer, scaled / 1000000);
    uint64_t fraction = scaled % 1000000;
    if (fraction)
        buffer_append_byte(buffer, '.');
    for (; fraction; fraction = fraction % 100000 * 10)
        buffer_append_byte(buffer, (uint8_t)('0' + fraction / 100000));
}

/* A value that is neither text nor a table, spelled the same in every format. */
static void append_scalar(struct buffer *buffer, enum column_type type, struct value value)
{
    if (COLUMN_KIND(type) == CELL_REAL)
        append_real(buffer, value.real);
    else if (type == COLUMN_FLAG)
        buffer_append_string(buffer, value.number ? "true" : "false");
    else if (type == COLUMN_ADDRESS)
        buffer_printf(buffer, "0x%" PRIx64, value.number);
    else
        buffer_append_decimal(buffer, value.number);
}

static void json_append_value(struct buffer *buffer, enum column_type type, struct value value);

static void json_append_list(struct buffer *buffer, const struct table *list)
{
    buffer_append_byte(buffer, '[');
    for (size_t row = 0; row < list->row_count; row++) {
        if (row)
            buffer_append_string(buffer, ", ");
        json_append_value(buffer, list->columns[0].type, table_value(list, row, 0));
    }
    buffer_append_byte(buffer, ']');
}

static void json_append_value(struct buffer *buffer, enum column_type type, struct value value)
{
    if (!value.present) {
        buffer_append_string(buffer, "null");
    } else if (COLUMN_KIND(type) == CELL_TEXT) {
        escape_json(buffer, value.text);
    } else if (type == COLUMN_LIST) {
        json_append_list(buffer, value.table);
    } else if (type == COLUMN_TABLE) {
        json_append_table(buffer, value.table);
    } else if (type == COLUMN_OBJECT) {
        json_append_row(buffer, value.table, 0);
    } else {
        buffer_append_repeated(buffer, "\"", type == COLUMN_ADDRESS);
        append_scalar(buffer, type, value);
        buffer_append_repeated(buffer, "\"", type == COLUMN_ADDRESS);
    }
}

static const void *row_or_null(const struct table *table, size_t row)
{
    return row < table->row_count ? table->rows[row] : NULL;
}

static void json_append_members(struct buffer *buffer, const struct table *table, const void *row,
                                const char *first_separator, const char *separator)
{
    const char *before = first_separator;
    for (size_t i = 0; row && i < table->column_count; i++) {
        if (!table->columns[i].key)
            continue;
        buffer_append_string(buffer, before);
        escape_json(buffer, table->columns[i].key);
        buffer_append_string(buffer, ": ");
        json_append_value(buffer, table->columns[i].type, column_value(&table->columns[i], row));
        before = separator;
    }
}

void json_append_row(struct buffer *buffer, const struct table *table, size_t row)
{
    buffer_append_byte(buffer, '{');
    json_append_members(buffer, table, row_or_null(table, row), "", ", ");
    buffer_append_byte(buffer, '}');
}

static void json_append_table(struct buffer *buffer, const struct table *table)
{
    buffer_append_byte(buffer, '[');
    for (size_t row = 0; row < table->row_count; row++) {
        if (row)
            buffer_append_string(buffer, ", ");
        json_append_row(buffer, table, row);
    }
    buffer_append_byte(buffer, ']');
}

static void json_append_head(struct buffer *buffer, const struct document *document)
{
    buffer_printf(buffer, "{\"schema\": %d, \"view\": ", JSON_SCHEMA_VERSION);
    escape_json(buffer, document->view);
    buffer_append_string(buffer, ",\n \"recording\": ");
    json_append_row(buffer, document->recording, 0);
    buffer_append_string(buffer, ",\n \"warnings\": ");
    json_append_table(buffer, document->warnings);
    json_append_members(buffer, document->members, row_or_null(document->members, 0), ",\n ",
                        ",\n ");
    buffer_append_string(buffer, ",\n \"rows\": [");
}

void list_append_joined(struct buffer *buffer, const struct table *list, const char *separator)
{
    const enum column_type type = list->columns[0].type;
    for (size_t row = 0; row < list->row_count; row++) {
        const struct value item = table_value(list, row, 0);
        if (row)
            buffer_append_string(buffer, separator);
        if (item.present && COLUMN_KIND(type) == CELL_TEXT)
            escape_folded(buffer, item.text);
        else if (item.present)
            append_scalar(buffer, type, item);
    }
}

static void separated_append_value(struct buffer *buffer, enum column_type type, struct value value,
                                   enum format format)
{
    void (*escape)(struct buffer *, const char *) = format == FORMAT_CSV ? escape_csv : escape_tsv;
    if (!value.present)
        return;
    if (COLUMN_KIND(type) == CELL_TEXT) {
        escape(buffer, value.text);
    } else if (type == COLUMN_LIST) {
        AUTO_BUFFER struct buffer joined = {0};
        list_append_joined(&joined, value.table, ";");
        escape(buffer, buffer_string(&joined));
    } else {
        append_scalar(buffer, type, value);
    }
}

/* With no row, the header. */
static void separated_append(struct buffer *buffer, const struct table *table, const void *row,
                             enum format format)
{
    bool first = true;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->key || column->type == COLUMN_TABLE || column->type == COLUMN_OBJECT)
            continue;
        if (!first)
            buffer_append_byte(buffer, format == FORMAT_CSV ? ',' : '\t');
        first = false;
        separated_append_value(buffer, row ? column->type : COLUMN_TEXT,
                               row ? column_value(column, row) : value_text(column->key), format);
    }
    buffer_append_string(buffer, format == FORMAT_CSV ? "\r\n" : "\n");
}

void separated_append_header(struct buffer *buffer, const struct table *table, enum format format)
{
    separated_append(buffer, table, NULL, format);
}

void separated_append_row(struct buffer *buffer, const struct table *table, size_t row,
                          enum format format)
{
    separated_append(buffer, table, table->rows[row], format);
}

void data_writer_begin(struct data_writer *writer, const struct document *document,
                       enum format format, struct output *output)
{
    *writer = (struct data_writer){output, document->rows, format};
    if (format == FORMAT_JSON)
        json_append_head(&output->buffer, document);
    else
        separated_append_header(&output->buffer, document->rows, format);
}

void data_writer_add(struct data_writer *writer, const void *row)
{
    struct buffer *buffer = &writer->output->buffer;
    if (writer->format == FORMAT_JSON) {
        buffer_append_string(buffer, writer->row_count ? ",\n  {" : "\n  {");
        json_append_members(buffer, writer->rows, row, "", ", ");
        buffer_append_byte(buffer, '}');
    } else {
        separated_append(buffer, writer->rows, row, writer->format);
    }
    writer->row_count++;
    output_drain(writer->output);
}

void data_writer_end(struct data_writer *writer)
{
    if (writer->format == FORMAT_JSON)
        buffer_append_string(&writer->output->buffer, "]}\n");
}

void data_write_document(struct output *output, const struct document *document, enum format format)
{
    struct data_writer writer;
    data_writer_begin(&writer, document, format, output);
    for (size_t row = 0; row < document->rows->row_count; row++)
        data_writer_add(&writer, document->rows->rows[row]);
    data_writer_end(&writer);
}
