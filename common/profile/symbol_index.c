/* Gathers the records; merge_symbols.c puts them into the profile. */
#include "common/profile/symbol_index.h"

#include "common/profile/passes.h"

/* The entry for an id, added if it is new. */
#define SLOT(table, vector, id)                                                               \
    ({                                                                                        \
        const uint32_t slot_ = id_table_intern((table), (id), (uint32_t)(vector)->count + 1); \
        slot_ > (vector)->count ? vector_add(vector) : &(vector)->items[slot_ - 1];           \
    })
#define FUNCTION_SLOT(index, id) SLOT(&(index)->function_slots, &(index)->functions, id)
#define FILE_SLOT(index, id) SLOT(&(index)->file_slots, &(index)->files, id)
#define FRAME_SLOT(index, id) SLOT(&(index)->frame_slots, &(index)->frames, id)

void symbol_index_deinit(struct symbol_index *index)
{
    arena_deinit(&index->arena);
    id_table_deinit(&index->function_slots);
    id_table_deinit(&index->file_slots);
    id_table_deinit(&index->frame_slots);
    vector_deinit(&index->functions);
    vector_deinit(&index->files);
    vector_deinit(&index->frames);
    interner_deinit(&index->local_keys);
    id_map_deinit(&index->namesakes);
    vector_deinit(&index->local_functions);
}

static void add_function(struct symbol_index *index, const void *decoded)
{
    const struct function_record *record = decoded;
    FUNCTION_SLOT(index, record->id)->record = record;
}

static void add_function_sources(struct symbol_index *index, const void *decoded)
{
    const struct function_sources_record *record = decoded;
    VECTOR_EACH (source, &record->sources)
        FUNCTION_SLOT(index, source->function)->source = *source;
}

static void add_code(struct symbol_index *index, const void *decoded)
{
    const struct code_record *record = decoded;
    FUNCTION_SLOT(index, record->function)->code = record;
}

static void add_frame_names(struct symbol_index *index, const void *decoded)
{
    const struct frame_names_record *record = decoded;
    VECTOR_EACH (name, &record->names)
        FRAME_SLOT(index, name->frame)->function = name->function;
}

static void add_frame_lines(struct symbol_index *index, const void *decoded)
{
    const struct frame_lines_record *record = decoded;
    VECTOR_EACH (lines, &record->frames)
        FRAME_SLOT(index, lines->frame)->lines = lines;
}

static void add_file(struct symbol_index *index, const void *decoded)
{
    const struct source_file_record *record = decoded;
    FILE_SLOT(index, record->id)->record = record;
}

static void add_text(struct symbol_index *index, const void *decoded)
{
    const struct source_text_record *record = decoded;
    FILE_SLOT(index, record->file)->text = record->text;
}

static void add_module_symbols(struct symbol_index *index, const void *decoded)
{
    const struct module_symbols_record *record = decoded;
    const uint32_t module = input_module(index->input, record->module);
    if (module)
        index->profile->modules.items[module].symbols = record;
}

static const struct {
    const struct schema *schema;
    void (*add)(struct symbol_index *index, const void *record);
    bool lasts; /* the profile points at it */
} handlers[] = {
    {&function_schema, add_function},
    {&frame_names_schema, add_frame_names},
    {&function_sources_schema, add_function_sources},
    {&frame_lines_schema, add_frame_lines},
    {&source_file_schema, add_file},
    {&source_text_schema, add_text},
    {&code_schema, add_code},
    {&module_symbols_schema, add_module_symbols, true},
};

void symbol_index_read(struct symbol_index *index, struct reader *reader)
{
    record_types types = 0;
    for (size_t i = 0; i < ARRAY_COUNT(handlers); i++)
        types |= RECORD_BIT(handlers[i].schema->type);
    if (index->input->source->is_summed)
        types &= ~(RECORD_BIT(RECORD_FRAME_NAMES) | RECORD_BIT(RECORD_FRAME_LINES) |
                   RECORD_BIT(RECORD_SOURCE_TEXT));
    if (index->input->source->skips_code)
        types &= ~RECORD_BIT(RECORD_CODE);
    reader_rewind(reader, types);
    for (struct record record; reader_next(reader, &record);) {
        size_t i = 0;
        while (handlers[i].schema->type != record.type)
            i++;
        struct arena *arena = handlers[i].lasts ? &index->profile->state->arena : &index->arena;
        const void *decoded = input_decode(index->input, handlers[i].schema, record.payload, arena);
        if (decoded)
            handlers[i].add(index, decoded);
    }
}

const struct pending_frame *symbol_index_frame(const struct symbol_index *index, uint32_t id)
{
    const uint32_t slot = id_table_get(&index->frame_slots, id, 0);
    return slot ? &index->frames.items[slot - 1] : NULL;
}
