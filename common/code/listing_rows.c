#include "common/code/listing_rows.h"

#include "common/base/file.h"
#include "common/code/source_sections.h"
#include "common/render/short_name.h"

#include <inttypes.h>

/* A table being filled. Names and paths repeat in every row, so each is copied once. */
struct rows {
    const struct listing *listing;
    struct table *table;
    struct id_map copy_of; /* by the address of the original */
    string_vector copies;
};

static struct table *rows_end(struct rows *rows)
{
    id_map_deinit(&rows->copy_of);
    vector_deinit(&rows->copies);
    return rows->table;
}

static const char *lasting(struct rows *rows, const char *text)
{
    if (!text)
        return NULL;
    const uint32_t next = (uint32_t)rows->copies.count + 1;
    const uint32_t number = id_map_intern(&rows->copy_of, (uintptr_t)text, next);
    if (number == next)
        vector_push(&rows->copies, arena_string(rows->table->arena, text));
    return rows->copies.items[number - 1];
}

static const char *take_text(struct rows *rows, struct buffer *text)
{
    const char *copy = text->size ? arena_copy(rows->table->arena, text->data, text->size) : NULL;
    text->size = 0;
    return copy;
}

static struct code_cost_cells cost_cells(const struct listing *listing,
                                         const struct code_cost *cost)
{
    const struct charges *charges = listing->charges;
    const bool branches = charges->branch_source != NULL;
    const bool executed = branches && listing->cost.executed != NOT_MEASURED &&
                          charges->branches.source != BRANCH_SOURCE_SKID;
    return (struct code_cost_cells){
        .self_samples = number_cell(cost_samples(&charges->sampled, cost->self)),
        .self_pct = real_cell(cost_pct(&charges->sampled, cost->self)),
        .total_samples = number_cell(cost_samples(&charges->sampled, cost->total)),
        .total_pct = real_cell(cost_pct(&charges->sampled, cost->total)),
        .self_ns = number_cell(cost_ns(&charges->sampled, cost->self)),
        .function_pct = real_cell(listing_self_pct(listing, cost)),
        .wait_ns = number_cell(charges->has_wait ? cost->wait_ns : NOT_MEASURED),
        .executed = number_cell(executed ? cost->executed : NOT_MEASURED),
        .mispredicted = number_cell(branches ? cost->mispredicted : NOT_MEASURED),
        .values = value_cells(cost->self, cost->total),
    };
}

struct table *listing_source_rows(const struct listing *listing, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(source_line_row, file, COLUMN_PATH),
        DATA_COLUMN(source_line_row, line, COLUMN_ID),
        DATA_COLUMN(source_line_row, text, COLUMN_TEXT),
        DATA_COLUMN(source_line_row, function, COLUMN_FUNCTION),
        DATA_COLUMN(source_line_row, inlined, COLUMN_FLAG),
        CODE_COST_COLUMNS(source_line_row, cost.),
    };
    struct rows rows = {listing, TABLE_CREATE(arena, columns)};
    TABLE_ADD_VALUES(rows.table, source_line_row, cost.values, listing->charges->sampled.measure);
    AUTO_SECTIONS section_vector sections = {0};
    source_sections_build(&sections, listing);
    VECTOR_EACH (section, &sections)
        VECTOR_EACH (row, &section->rows) {
            TABLE_ADD(rows.table, source_line_row,
                      .file = lasting(&rows, listing_path(listing, section->file)),
                      .line = nonzero_cell(row->number),
                      .text = lasting(&rows, listing_text(listing, section->file, row->number)),
                      .function = lasting(&rows, section->function),
                      .inlined = flag_cell(section->function != listing->name),
                      .cost = cost_cells(listing, row->cost));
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

const struct data_note *instruction_data(const struct listing *listing, uint32_t instruction)
{
    const uint32_t symbol = listing->flow.blocks.items[listing->flow.block_of[instruction]].range;
    return data_notes_find(&listing->charges->data, listing->symbols.items[symbol].module,
                           listing->instructions.items[instruction].address);
}

static const struct column data_columns[] = {
    DATA_COLUMN(instruction_row, data, COLUMN_TEXT),
    DATA_COLUMN(instruction_row, object, COLUMN_TEXT),
    DATA_COLUMN(instruction_row, data_samples, COLUMN_COUNT),
    DATA_COLUMN(instruction_row, stride_bytes, COLUMN_REAL),
    DATA_COLUMN(instruction_row, sharing, COLUMN_TEXT),
};

static void add_data(struct rows *rows, struct instruction_row *row, const struct data_note *note)
{
    if (!note)
        return;
    row->data = lasting(rows, note->text);
    row->object = lasting(rows, note->object);
    row->sharing = note->sharing;
    row->data_samples = number_cell(note->samples);
    row->stride_bytes = real_cell(note->stride_bytes);
}

struct table *listing_instruction_rows(const struct listing *listing, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(instruction_row, address, COLUMN_ADDRESS),
        DATA_COLUMN(instruction_row, text, COLUMN_TEXT),
        DATA_COLUMN(instruction_row, file, COLUMN_PATH),
        DATA_COLUMN(instruction_row, line, COLUMN_ID),
        DATA_COLUMN(instruction_row, block, COLUMN_ID),
        DATA_COLUMN(instruction_row, class, COLUMN_TEXT),
        DATA_COLUMN(instruction_row, source, COLUMN_TEXT),
        DATA_COLUMN(instruction_row, inlined_from, COLUMN_FUNCTION),
        DATA_COLUMN(instruction_row, call_file, COLUMN_PATH),
        DATA_COLUMN(instruction_row, call_line, COLUMN_ID),
        CODE_COST_COLUMNS(instruction_row, cost.),
    };
    struct rows rows = {listing, TABLE_CREATE(arena, columns)};
    TABLE_ADD_VALUES(rows.table, instruction_row, cost.values, listing->charges->sampled.measure);
    if (listing->charges->data.are_recorded)
        TABLE_ADD_COLUMNS(rows.table, data_columns);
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
        struct instruction_row *row = TABLE_ADD(
            rows.table, instruction_row, .address = number_cell(listing_address(listing, i)),
            .text = take_text(&rows, &text),
            .file = lasting(&rows, listing_path(listing, line->file)),
            .line = nonzero_cell(line->number),
            .block = number_cell(block_number(listing->flow.block_of[i])),
            .class = class_name(instruction),
            .source = lasting(&rows, listing_text(listing, line->file, line->number)),
            .inlined_from = lasting(&rows, inlined ? line->function : NULL),
            .call_file = lasting(&rows, inlined ? listing_path(listing, call->file) : NULL),
            .call_line = nonzero_cell(inlined ? call->number : 0),
            .cost = cost_cells(listing, &listing->instruction_costs[i]));
        add_data(&rows, row, instruction_data(listing, i));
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
    struct table *list = LIST_CREATE(arena, number_item, number, COLUMN_ID);
    for (uint32_t edge = 0; edge < block->edge_count; edge++)
        TABLE_ADD(list, number_item, .number = number_cell(block_number(block->edges[edge].to)));
    return list;
}

static struct number_cell if_known(bool known, uint64_t number)
{
    return number_cell(known ? number : NOT_MEASURED);
}

struct table *listing_block_rows(const struct listing *listing, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(block_row, block, COLUMN_ID),
        DATA_COLUMN(block_row, start, COLUMN_ADDRESS),
        DATA_COLUMN(block_row, end, COLUMN_ADDRESS),
        DATA_COLUMN(block_row, successors, COLUMN_LIST),
        DATA_COLUMN(block_row, exit, COLUMN_TEXT),
        DATA_COLUMN(block_row, lines, COLUMN_TEXT),
        DATA_COLUMN(block_row, loop_depth, COLUMN_COUNT),
        DATA_COLUMN(block_row, instructions, COLUMN_COUNT),
        DATA_COLUMN(block_row, scalar, COLUMN_COUNT),
        DATA_COLUMN(block_row, vector, COLUMN_COUNT),
        DATA_COLUMN(block_row, atomic, COLUMN_COUNT),
        DATA_COLUMN(block_row, scalar_float, COLUMN_COUNT),
        DATA_COLUMN(block_row, vector_float, COLUMN_COUNT),
        CODE_COST_COLUMNS(block_row, cost.),
    };
    struct rows rows = {listing, TABLE_CREATE(arena, columns)};
    TABLE_ADD_VALUES(rows.table, block_row, cost.values, listing->charges->sampled.measure);
    AUTO_BUFFER struct buffer lines = {0};
    for (uint32_t index = 0; index < listing->flow.blocks.count; index++) {
        if (!listing_has_block(listing, index))
            continue;
        const struct block *block = &listing->flow.blocks.items[index];
        const struct instruction *first = &listing->instructions.items[block->first];
        const struct instruction *last = first + block->count - 1;
        const uint64_t start = listing_address(listing, block->first);
        const bool known = first->text != NULL;
        block_lines_append(&lines, listing, index);
        TABLE_ADD(rows.table, block_row, .block = number_cell(block_number(index)),
                  .start = number_cell(start),
                  .end = if_known(start != NOT_MEASURED, last->address + last->size),
                  .successors = successor_list(block, arena), .exit = block_exit_name(block->exit),
                  .lines = take_text(&rows, &lines),
                  .loop_depth = if_known(known, block_loop_depth(&listing->flow, index)),
                  .instructions = if_known(known, block->count),
                  .scalar = if_known(known, block->mix.scalar),
                  .vector = if_known(known, block->mix.vector),
                  .atomic = if_known(known, block->mix.atomic),
                  .scalar_float = if_known(known, block->mix.scalar_float),
                  .vector_float = if_known(known, block->mix.vector_float),
                  .cost = cost_cells(listing, &listing->block_costs[index]));
    }
    return rows_end(&rows);
}

struct listing_facts listing_facts(const struct listing *listing, struct arena *arena)
{
    const struct profile *profile = listing->profile;
    const struct function *function = &profile->functions.items[listing->function];
    const char *path = listing_path(listing, listing->file);
    return (struct listing_facts){
        .function = function->name,
        .module = profile->modules.items[function->module].name,
        .file = path ? arena_string(arena, path) : NULL,
        .line = nonzero_cell(function->line),
        .cost = cost_cells(listing, &listing->cost),
        .branch_source = listing->charges->branch_source,
    };
}

void listing_describe(const struct listing *listing, struct document *document)
{
    static const struct column columns[] = {LISTING_COLUMNS(listing_facts, )};
    *DOCUMENT_MEMBERS(document, listing_facts, columns) = listing_facts(listing, &document->arena);
    TABLE_ADD_VALUES(document->members, listing_facts, cost.values,
                     listing->charges->sampled.measure);
}
