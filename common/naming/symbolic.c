/* Writes the names and lines of frames that came with them. */
#include "common/naming/catalog.h"

#define ITEMS_PER_RECORD 2048

struct symbolic_batch {
    struct arena arena;
    VECTOR(struct frame_name) names;
    VECTOR(struct frame_lines) lines;
    size_t level_count;
};

static void write_batch(struct catalog *catalog, struct symbolic_batch *batch)
{
    if (batch->names.count)
        writer_add(catalog->writer, &frame_names_schema,
                   &(struct frame_names_record){LIST_OF(batch->names)});
    if (batch->lines.count)
        writer_add(catalog->writer, &frame_lines_schema,
                   &(struct frame_lines_record){LIST_OF(batch->lines)});
    catalog_write_sources(catalog);
    batch->names.count = batch->lines.count = batch->level_count = 0;
    arena_reset(&batch->arena);
}

static void add_frame(struct catalog *catalog, struct symbolic_batch *batch,
                      const struct symbolic_frame *frame)
{
    const struct catalog_module *module = catalog_find_module(catalog, frame->module);
    const size_t count = frame->symbol.levels.count;
    struct inline_level *levels = ARENA_NEW(&batch->arena, struct inline_level, count);
    for (size_t i = 0; i < count; i++) {
        const struct symbol_level *level = &frame->symbol.levels.items[i];
        const struct source_function function = {
            .name = level->function, .file = level->file, .line = level->function_line};
        levels[i] = (struct inline_level){
            catalog_function_by_name(catalog, module, &function, frame->symbol.language),
            catalog_file(catalog, module, level->file), level->line};
    }
    struct inline_level *own = &levels[count - 1];
    vector_push(&batch->names, (struct frame_name){frame->id, own->function});
    own->function = 0;
    if (count > 1 || own->file)
        vector_push(&batch->lines, (struct frame_lines){frame->id, {levels, count}});
    batch->level_count += count;
}

void name_symbolic_frames(struct catalog *catalog, const struct symbolic_frame *frames,
                          size_t count)
{
    struct symbolic_batch batch = {0};
    for (size_t i = 0; i < count; i++) {
        add_frame(catalog, &batch, &frames[i]);
        if (batch.level_count >= ITEMS_PER_RECORD || i + 1 == count)
            write_batch(catalog, &batch);
    }
    arena_deinit(&batch.arena);
    vector_deinit(&batch.names);
    vector_deinit(&batch.lines);
}
