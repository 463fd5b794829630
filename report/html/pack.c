#include "report/html/pack.h"

#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/render/escape.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define NAME_WIDTH 64

static const char *const type_names[] = {
    [COLUMN_TEXT] = "text",         [COLUMN_FUNCTION] = "function",   [COLUMN_PATH] = "path",
    [COLUMN_COUNT] = "count",       [COLUMN_MAGNITUDE] = "magnitude", [COLUMN_ID] = "id",
    [COLUMN_DURATION] = "duration", [COLUMN_SIZE] = "size",           [COLUMN_ADDRESS] = "address",
    [COLUMN_PERCENT] = "percent",   [COLUMN_CHANGE] = "percent",      [COLUMN_REAL] = "real",
    [COLUMN_BAR] = "bar",           [COLUMN_FLAG] = "flag",           [COLUMN_LIST] = "list",
    [COLUMN_TABLE] = "table",       [COLUMN_OBJECT] = "object",
};

struct packer {
    struct buffer *json;
    struct interner texts;
    struct id_map function_names; /* a set of the texts' numbers */
};

static void append_table(struct packer *packer, const struct table *table);

static void append_text(struct packer *packer, const char *text, bool is_function)
{
    const uint32_t number = interner_add(&packer->texts, text, strlen(text));
    if (is_function)
        id_map_set(&packer->function_names, number, number);
    buffer_append_decimal(packer->json, number - 1);
}

static void append_cell(struct packer *packer, enum column_type type, struct value value)
{
    if (!value.present) {
        buffer_append_string(packer->json, "null");
        return;
    }
    switch (type) {
    case COLUMN_TEXT:
    case COLUMN_FUNCTION:
    case COLUMN_PATH:
        append_text(packer, value.text, type == COLUMN_FUNCTION);
        break;
    case COLUMN_PERCENT:
    case COLUMN_CHANGE:
    case COLUMN_REAL:
    case COLUMN_BAR:
        buffer_printf(packer->json, "%.17g", value.real); /* so that both round alike */
        break;
    case COLUMN_ADDRESS: /* too wide for the script's numbers */
        buffer_printf(packer->json, "\"0x%" PRIx64 "\"", value.number);
        break;
    case COLUMN_LIST:
    case COLUMN_TABLE:
    case COLUMN_OBJECT:
        append_table(packer, value.table);
        break;
    default:
        buffer_append_decimal(packer->json, value.number);
    }
}

static void append_columns(struct packer *packer, const struct table *table)
{
    buffer_append_byte(packer->json, '[');
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const char *const words[] = {column->key, column->heading, type_names[column->type]};
        buffer_append_string(packer->json, i ? ",[" : "[");
        for (size_t word = 0; word < ARRAY_COUNT(words); word++) {
            buffer_append_repeated(packer->json, ",", word > 0);
            append_cell(packer, COLUMN_TEXT, value_text(words[word]));
        }
        buffer_append_byte(packer->json, ']');
    }
    buffer_append_byte(packer->json, ']');
}

static void append_table(struct packer *packer, const struct table *table)
{
    buffer_append_byte(packer->json, '[');
    append_columns(packer, table);
    for (size_t row = 0; row < table->row_count; row++) {
        buffer_append_string(packer->json, ",\n[");
        for (size_t i = 0; i < table->column_count; i++) {
            buffer_append_repeated(packer->json, ",", i > 0);
            append_cell(packer, table->columns[i].type, table_value(table, row, i));
        }
        buffer_append_byte(packer->json, ']');
    }
    buffer_append_byte(packer->json, ']');
}

static void append_short_names(const struct packer *packer)
{
    const char *separator = "";
    for (uint32_t number = 1; number <= packer->texts.keys.count; number++) {
        if (!id_map_get(&packer->function_names, number))
            continue;
        const char *name = interner_key(&packer->texts, number);
        AUTO_BUFFER struct buffer shortened = {0};
        short_name_append(&shortened, name, NAME_WIDTH);
        if (string_equal(buffer_string(&shortened), name))
            continue;
        buffer_printf(packer->json, "%s\"%" PRIu32 "\":", separator, number - 1);
        escape_json(packer->json, buffer_string(&shortened));
        separator = ",\n";
    }
}

void pack_append_json(struct buffer *json, const struct table *root)
{
    struct packer packer = {json};
    buffer_append_string(json, "{\"root\":");
    append_table(&packer, root);
    buffer_append_string(json, ",\n\"texts\":[");
    for (uint32_t number = 1; number <= packer.texts.keys.count; number++) {
        buffer_append_repeated(json, ",\n", number > 1);
        escape_json(json, interner_key(&packer.texts, number));
    }
    buffer_append_string(json, "],\n\"short\":{");
    append_short_names(&packer);
    buffer_append_string(json, "}}");
    interner_deinit(&packer.texts);
    id_map_deinit(&packer.function_names);
}
