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

void json_write_document(struct output *output, const struct document *document);
/* One row as an object, and a table as an array of them; neither adds a newline. */
void json_append_row(struct buffer *buffer, const struct table *table, size_t row);
void json_append_table(struct buffer *buffer, const struct table *table);

/* `format` is FORMAT_CSV or FORMAT_TSV. Each ends its line. */
void separated_append_header(struct buffer *buffer, const struct table *table, enum format format);
void separated_append_row(struct buffer *buffer, const struct table *table, size_t row,
                          enum format format);

/* The items of a COLUMN_LIST value, each spelled as in a folded stack. */
void list_append_joined(struct buffer *buffer, const struct table *list, const char *separator);
