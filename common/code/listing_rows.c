#include "common/code/listing_rows.h"

#include "common/base/file.h"
#include "common/code/source_sections.h"
#include "common/render/short_name.h"

#include <inttypes.h>

static const struct column cost_columns[] = {
    {"self_samples", NULL, COLUMN_COUNT},  {"self_pct", NULL, COLUMN_PERCENT},
    {"total_samples", NULL, COLUMN_COUNT}, {"total_pct", NULL, COLUMN_PERCENT},
    {"self_ns", NULL, COLUMN_DURATION},    {"function_pct", NULL, COLUMN_PERCENT},
    {"wait_ns", NULL, COLUMN_DURATION},    {"executed", NULL, COLUMN_COUNT},
    {"mispredicted", NULL, COLUMN_COUNT},
};

/* A table being filled. Names and paths repeat in every row, so each is copied once. */
struct rows {
    const struct listing *listing;
    struct table *table;
    struct id_map copy_of; /* by the address of the original */
    string_vector copies;
};

static struct rows rows_begin(const struct listing *listing, struct table *table)
{
    for (size_t i = 0; i < ARRAY_COUNT(cost_columns); i++)
        table_add_column(table, cost_columns[i]);
    return (struct rows){listing, table};
}

static struct table *rows_end(struct rows *rows)
{
    id_map_deinit(&rows->copy_of);
    vector_deinit(&rows->copies);
    return rows->table;
}

static struct value lasting(struct rows *rows, const char *text)
{
    if (!text)
        return VALUE_NULL;
    const uint32_t next = (uint32_t)rows->copies.count + 1;
    const uint32_t number = id_map_intern(&rows->copy_of, (uintptr_t)text, next);
    if (number == next)
        vector_push(&rows->copies, arena_string(rows->table->arena, text));
    return value_text(rows->copies.items[number - 1]);
}

static struct value take_text(struct rows *rows, struct buffer *text)
{
    const char *copy = text->size ? arena_copy(rows->table->arena, text->data, text->size) : NULL;
    text->size = 0;
    return value_text(copy);
}

static void cost_values(const struct listing *listing, const struct code_cost *cost,
                        struct value *cells)
{
    const struct measures *measures = listing->measures;
    const bool branches = measures->branch_source != NULL;
    const bool executed = branches && listing->cost.executed != NOT_MEASURED &&
                          measures->branches.source != BRANCH_SOURCE_SKID;
    const struct value values[ARRAY_COUNT(cost_columns)] = {
        value_number(cost->self.samples),
        value_real(cost_pct(&measures->cpu, cost->self)),
        value_number(cost->total.samples),
        value_real(cost_pct(&measures->cpu, cost->total)),
        value_number(cost_ns(&measures->cpu, cost->self)),
        value_real(listing_self_pct(listing, cost)),
        value_number(measures->has_wait ? cost->wait_ns : NOT_MEASURED),
        value_number(executed ? cost->executed : NOT_MEASURED),
        value_number(branches ? cost->mispredicted : NOT_MEASURED),
    };
    memcpy(cells, values, sizeof(values));
}

static void set_costs(struct rows *rows, struct value *cells, const struct code_cost *cost)
{
    cost_values(rows->listing, cost, cells + rows->table->column_count - ARRAY_COUNT(cost_columns));
}

struct table *listing_source_rows(const struct listing *listing, struct arena *arena)
{
    static const struct column columns[] = {
        {"file", NULL, COLUMN_PATH},    {"line", NULL, COLUMN_ID},
        {"text", NULL, COLUMN_TEXT},    {"function", NULL, COLUMN_FUNCTION},
        {"inlined", NULL, COLUMN_FLAG},
    };
    struct rows rows = rows_begin(listing, TABLE_CREATE(arena, columns));
    AUTO_SECTIONS section_vector sections = {0};
    source_sections_build(&sections, listing);
    VECTOR_EACH (section, &sections)
        VECTOR_EACH (row, &section->rows) {
            struct value *cells = TABLE_ROW(
                rows.table, lasting(&rows, listing_path(listing, section->file)),
                value_nonzero(row->number),
                lasting(&rows, listing_text(listing, section->file, row->number)),
                lasting(&rows, section->function), value_flag(section->function != listing->name));
            set_costs(&rows, cells, row->cost);
        }
    return rows_end(&rows);
}

void instruction_append(struct buffer *text, const struct instruction *instruction,
                        size_t name_width)
{
    if (!instruction->text)
        return;
    buffer_append_string(text, instruction->text);
    if (!instruction->target_name)
        return;
    buffer_append_string(text, " <");
    if (name_width)
        short_name_append(text, instruction->target_name, name_width);
    else
        buffer_append_string(text, instruction->target_name);
    buffer_append_byte(text, '>');
}

static const char *class_name(const struct instruction *instruction)
{
    if (!instruction->text)
        return NULL;
    if (instruction->traits & TRAIT_ATOMIC)
        return "atomic";
    return instruction->traits & TRAIT_VECTOR ? "vector" : "scalar";
}

struct table *listing_instruction_rows(const struct listing *listing, struct arena *arena)
{
    static const struct column columns[] = {
        {"address", NULL, COLUMN_ADDRESS}, {"text", NULL, COLUMN_TEXT},
        {"file", NULL, COLUMN_PATH},       {"line", NULL, COLUMN_ID},
        {"block", NULL, COLUMN_ID},        {"class", NULL, COLUMN_TEXT},
        {"source", NULL, COLUMN_TEXT},     {"inlined_from", NULL, COLUMN_FUNCTION},
        {"call_file", NULL, COLUMN_PATH},  {"call_line", NULL, COLUMN_ID},
    };
    struct rows rows = rows_begin(listing, TABLE_CREATE(arena, columns));
    AUTO_BUFFER struct buffer text = {0};
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        if (!listing_has_instruction(listing, i))
            continue;
        const struct instruction *instruction = &listing->instructions.items[i];
        const struct origin origin = listing->origins.items[i];
        const struct listing_line *line = origin_line(listing, origin, 0);
        const struct listing_line *call = origin_line(listing, origin, origin.count - 1);
        const bool inlined = origin.count > 1;
        instruction_append(&text, instruction, 0);
        struct value *cells = TABLE_ROW(
            rows.table, value_number(instruction->address), take_text(&rows, &text),
            lasting(&rows, listing_path(listing, line->file)), value_nonzero(line->number),
            value_number(block_number(listing->flow.block_of[i])),
            value_text(class_name(instruction)),
            lasting(&rows, listing_text(listing, line->file, line->number)),
            lasting(&rows, inlined ? line->function : NULL),
            lasting(&rows, inlined ? listing_path(listing, call->file) : NULL),
            value_nonzero(inlined ? call->number : 0));
        set_costs(&rows, cells, &listing->instruction_costs[i]);
    }
    return rows_end(&rows);
}

static int compare_keys(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Fills `keys` with the distinct pairs of file and line, in order. */
static void block_line_keys(const struct listing *listing, const struct block *block,
                            u64_vector *keys)
{
    for (uint32_t i = block->first; i < block->first + block->count; i++) {
        const struct origin origin = listing->origins.items[i];
        const struct listing_line *line =
            origin.count ? origin_line(listing, origin, origin.count - 1) : NULL;
        if (line && line->number)
            vector_push(keys, key_pair(line->file, line->number));
    }
    vector_sort(keys, compare_keys);
    size_t distinct = 0;
    VECTOR_EACH (key, keys)
        if (!distinct || *key != keys->items[distinct - 1])
            keys->items[distinct++] = *key;
    keys->count = distinct;
}

void block_lines_append(struct buffer *text, const struct listing *listing, uint32_t block)
{
    AUTO_VECTOR u64_vector keys = {0};
    block_line_keys(listing, &listing->flow.blocks.items[block], &keys);
    for (size_t i = 0; i < keys.count; i++) {
        const uint32_t file = (uint32_t)(keys.items[i] >> 32);
        if (i && file == keys.items[i - 1] >> 32)
            buffer_append_byte(text, ',');
        else
            buffer_printf(text, "%s%s:", i ? " " : "", path_basename(listing_path(listing, file)));
        buffer_printf(text, "%" PRIu32, (uint32_t)keys.items[i]);
        const size_t first = i;
        while (i + 1 < keys.count && keys.items[i + 1] == keys.items[i] + 1)
            i++;
        if (i > first)
            buffer_printf(text, "-%" PRIu32, (uint32_t)keys.items[i]);
    }
}

static struct table *successor_list(const struct block *block, struct arena *arena)
{
    struct table *list = table_create_list(arena, COLUMN_ID);
    for (uint32_t edge = 0; edge < block->edge_count; edge++)
        TABLE_ROW(list, value_number(block_number(block->edges[edge].to)));
    return list;
}

static struct value if_known(bool known, uint64_t number)
{
    return value_number(known ? number : NOT_MEASURED);
}

struct table *listing_block_rows(const struct listing *listing, struct arena *arena)
{
    static const struct column columns[] = {
        {"block", NULL, COLUMN_ID},           {"start", NULL, COLUMN_ADDRESS},
        {"end", NULL, COLUMN_ADDRESS},        {"successors", NULL, COLUMN_LIST},
        {"exit", NULL, COLUMN_TEXT},          {"lines", NULL, COLUMN_TEXT},
        {"loop_depth", NULL, COLUMN_COUNT},   {"instructions", NULL, COLUMN_COUNT},
        {"scalar", NULL, COLUMN_COUNT},       {"vector", NULL, COLUMN_COUNT},
        {"atomic", NULL, COLUMN_COUNT},       {"scalar_float", NULL, COLUMN_COUNT},
        {"vector_float", NULL, COLUMN_COUNT},
    };
    struct rows rows = rows_begin(listing, TABLE_CREATE(arena, columns));
    AUTO_BUFFER struct buffer lines = {0};
    for (uint32_t index = 0; index < listing->flow.blocks.count; index++) {
        if (!listing_has_block(listing, index))
            continue;
        const struct block *block = &listing->flow.blocks.items[index];
        const struct instruction *first = &listing->instructions.items[block->first];
        const struct instruction *last = first + block->count - 1;
        const bool known = first->text != NULL;
        block_lines_append(&lines, listing, index);
        struct value *cells = TABLE_ROW(
            rows.table, value_number(block_number(index)), value_number(first->address),
            value_number(last->address + last->size), value_table(successor_list(block, arena)),
            value_text(block_exit_name(block->exit)), take_text(&rows, &lines),
            if_known(known, block_loop_depth(&listing->flow, index)), if_known(known, block->count),
            if_known(known, block->mix.scalar), if_known(known, block->mix.vector),
            if_known(known, block->mix.atomic), if_known(known, block->mix.scalar_float),
            if_known(known, block->mix.vector_float));
        set_costs(&rows, cells, &listing->block_costs[index]);
    }
    return rows_end(&rows);
}

void listing_describe(const struct listing *listing, struct document *document)
{
    const struct profile *profile = listing->profile;
    const struct function *function = &profile->functions.items[listing->function];
    const char *path = listing_path(listing, listing->file);
    document_set(document, "function", COLUMN_FUNCTION, value_text(function->name));
    document_set(document, "module", COLUMN_TEXT,
                 value_text(profile->modules.items[function->module].name));
    document_set(document, "file", COLUMN_PATH,
                 value_text(path ? arena_string(&document->arena, path) : NULL));
    document_set(document, "line", COLUMN_ID, value_nonzero(function->line));

    struct value costs[ARRAY_COUNT(cost_columns)];
    cost_values(listing, &listing->cost, costs);
    for (size_t i = 0; i < ARRAY_COUNT(cost_columns); i++)
        document_set(document, cost_columns[i].key, cost_columns[i].type, costs[i]);
    document_set(document, "branch_source", COLUMN_TEXT,
                 value_text(listing->measures->branch_source));
}
