#include "common/render/document.h"

#include "common/base/text.h"

static const struct column warning_columns[] = {
    {"code", NULL, COLUMN_TEXT},
    {"message", "Warning", COLUMN_TEXT},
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

void document_set(struct document *document, const char *key, enum column_type type,
                  struct value value)
{
    table_set(document->members, key, type, value);
}

struct value document_get(const struct document *document, const char *key)
{
    return table_get(document->members, 0, key);
}

void document_warn(struct document *document, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(&document->arena, format, arguments);
    va_end(arguments);

    for (size_t row = 0; row < document->warnings->row_count; row++)
        if (string_equal(table_get(document->warnings, row, "message").text, text))
            return;
    TABLE_ROW(document->warnings, value_text(arena_string(&document->arena, code)),
              value_text(text));
}

void document_footnote(struct document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vector_push(&document->footnotes, arena_vformat(&document->arena, format, arguments));
    va_end(arguments);
}
