/* Documents as JSON, CSV and TSV. docs/output.md has the rules. */
#pragma once

#include "common/render/document.h"
#include "common/render/output.h"

#define JSON_SCHEMA_VERSION 1

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_TSV
};

/*
 * Writes a document as data, one row at a time, so that a view need not hold them all. When it
 * begins, the document must have its warnings, its members and the columns of its rows.
 */
struct data_writer {
    struct output *output;
    const struct table *rows;
    enum format format;
    size_t row_count;
};

void data_writer_begin(struct data_writer *writer, const struct document *document,
                       enum format format, struct output *output);
/* `row` is a structure of the kind that the document's rows hold. */
void data_writer_add(struct data_writer *writer, const void *row);
void data_writer_end(struct data_writer *writer);
/* All three, for the rows that the document holds. */
void data_write_document(struct output *output, const struct document *document,
                         enum format format);

/* One row as an object, without a newline. */
void json_append_row(struct buffer *buffer, const struct table *table, size_t row);

/* `format` is FORMAT_CSV or FORMAT_TSV. Each ends its line. */
void separated_append_header(struct buffer *buffer, const struct table *table, enum format format);
void separated_append_row(struct buffer *buffer, const struct table *table, size_t row,
                          enum format format);

/* The items of a COLUMN_LIST value, each spelled as in a folded stack. */
void list_append_joined(struct buffer *buffer, const struct table *list, const char *separator);
