#include "common/render/document.h"

#include "common/base/text.h"

static const struct column warning_columns[] = {
    DATA_COLUMN(warning_row, code, COLUMN_TEXT),
    COLUMN(warning_row, message, "Warning", COLUMN_TEXT),
};

void document_init(struct document *document, const char *view)
{
    *document = (struct document){.view = view};
    document->recording = table_create(&document->arena, NULL, 0);
    document->members = table_create(&document->arena, NULL, 0);
    document->rows = table_create(&document->arena, NULL, 0);
    document->warnings = TABLE_CREATE(&document->arena, warning_columns);
}

void document_deinit(struct document *document)
{
    VECTOR_EACH (part, &document->parts)
        document_deinit(*part);
    vector_deinit(&document->parts);
    vector_deinit(&document->footnotes);
    arena_deinit(&document->arena);
}

struct document *document_add_part(struct document *document)
{
    vector_push(&document->parts, ARENA_NEW(&document->arena, struct document, 1));
    return *vector_last(&document->parts);
}

void document_warn(struct document *document, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(&document->arena, format, arguments);
    va_end(arguments);

    for (size_t row = 0; row < document->warnings->row_count; row++)
        if (string_equal(TABLE_AT(document->warnings, warning_row, row)->message, text))
            return;
    TABLE_ADD(document->warnings, warning_row, .code = arena_string(&document->arena, code),
              .message = text);
}

void document_copy_warnings(struct document *document, const struct document *from)
{
    for (size_t row = 0; row < from->warnings->row_count; row++) {
        const struct warning_row *warning = TABLE_AT(from->warnings, warning_row, row);
        document_warn(document, warning->code, "%s", warning->message);
    }
}

void document_footnote(struct document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vector_push(&document->footnotes, arena_vformat(&document->arena, format, arguments));
    va_end(arguments);
}
