/* Writes what DWARF adds to names: lines, inlined calls, and where each function is defined. */
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/naming/catalog.h"
#include "common/symbols/demangle.h"

#define ITEMS_PER_RECORD 2048

uint32_t catalog_function_by_name(struct catalog *catalog, const struct catalog_module *module,
                                  const struct source_function *function, enum language language)
{
    const uint32_t file = catalog_file(catalog, module, function->file);
    const uint64_t key[] = {hash_bytes(function->name, strlen(function->name)),
                            key_pair(file, function->line), key_pair(language, module->named.id)};
    const uint32_t number = interner_add(&catalog->inlined_keys, key, sizeof(key));
    if (number > catalog->inlined_ids.count) {
        const struct function_source source = {++catalog->last_function_id, file, function->line};
        vector_push(&catalog->inlined_ids, source.function);
        AUTO_FREE char *name =
            string_copy_bytes(function->name, strnlen(function->name, FUNCTION_NAME_LIMIT_BYTES));
        writer_add(catalog->writer, &function_schema,
                   &(struct function_record){source.function, module->named.id, name,
                                             .language = language});
        if (file || function->line)
            vector_push(&catalog->pending_sources, source);
    }
    return catalog->inlined_ids.items[number - 1];
}

const struct inline_level *catalog_levels(struct catalog *catalog, struct catalog_module *module,
                                          const struct source_level *levels, size_t count,
                                          struct arena *arena)
{
    struct inline_level *numbered = ARENA_NEW(arena, struct inline_level, count);
    for (size_t i = 0; i < count; i++) {
        const bool is_inlined = i + 1 < count && levels[i].function.name;
        numbered[i].function =
            is_inlined
                ? catalog_function_by_name(catalog, module, &levels[i].function, LANGUAGE_OF_MODULE)
                : 0;
        numbered[i].file = catalog_file(catalog, module, levels[i].file);
        numbered[i].line = levels[i].line;
    }
    return numbered;
}

/* In the order of addresses, neighbours share most of their bytes and compress well. */
static int compare_frames(const void *left, const void *right)
{
    const struct catalog_frame *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

static void write_frame_lines(struct catalog *catalog, struct catalog_module *module,
                              struct line_reader *reader)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_VECTOR VECTOR(struct frame_lines) batch = {0};
    vector_sort(&module->frames, compare_frames);
    VECTOR_EACH (frame, &module->frames) {
        const struct source_place place =
            frame->has_lines ? (struct source_place){0}
                             : line_reader_at(reader, frame->address - module->bias);
        if (place.level_count) {
            const struct inline_level *levels =
                catalog_levels(catalog, module, place.levels, place.level_count, &arena);
            vector_push(&batch, (struct frame_lines){frame->id, {levels, place.level_count}});
        }
        if (batch.count == ITEMS_PER_RECORD ||
            (batch.count && frame == vector_last(&module->frames))) {
            writer_add(catalog->writer, &frame_lines_schema,
                       &(struct frame_lines_record){LIST_OF(batch)});
            batch.count = 0;
            arena_reset(&arena);
        }
    }
}

static void add_function_source(struct catalog *catalog, struct catalog_module *module,
                                const struct catalog_function *function,
                                const struct source_place *place)
{
    const struct source_level *own = &place->levels[place->level_count - 1];
    /* Assembly has lines but no functions. */
    const bool is_declared = own->function.file;
    const uint32_t file =
        catalog_file(catalog, module, is_declared ? own->function.file : own->file);
    vector_push(&catalog->pending_sources,
                (struct function_source){function->id, file,
                                         is_declared ? own->function.line : own->line,
                                         place->unoptimized ? FUNCTION_UNOPTIMIZED : 0});
}

/* Every Fortran program has the same symbol. Only DWARF has the name that it was given. */
static void name_program(struct catalog *catalog, const struct catalog_module *module,
                         const struct catalog_function *function, const char *name)
{
    const struct symbol symbol = binary_function_at(module->binary, function->start - module->bias);
    if (symbol.name &&
        (string_equal(symbol.name, "MAIN__") || string_equal(symbol.name, "_QQmain")))
        writer_add(
            catalog->writer, &function_schema,
            &(struct function_record){.id = function->id,
                                      .module = module->named.id,
                                      .name = arena_copy(&catalog->arena, name, strnlen(name, KIB)),
                                      .symbol = symbol.name,
                                      .start = function->start,
                                      .size = function->size,
                                      .flags = function->flags});
}

static void describe_functions(struct catalog *catalog, struct catalog_module *module,
                               struct line_reader *reader)
{
    const char *producer = NULL;
    uint64_t most_leaves = 0;
    VECTOR_EACH (function, &module->functions) {
        if (function->has_source)
            continue;
        function->has_source = true;
        const struct source_place place = line_reader_at(reader, function->start - module->bias);
        if (place.level_count)
            add_function_source(catalog, module, function, &place);
        if (place.program)
            name_program(catalog, module, function, place.program);
        if (place.producer && (!producer || function->leaves > most_leaves)) {
            producer = place.producer;
            most_leaves = function->leaves;
        }
    }
    if (producer && !module->producer)
        module->producer = arena_copy(&catalog->arena, producer, strnlen(producer, KIB));
}

void catalog_write_sources(struct catalog *catalog)
{
    const size_t count = catalog->pending_sources.count;
    for (size_t first = 0; first < count; first += ITEMS_PER_RECORD)
        writer_add(catalog->writer, &function_sources_schema,
                   &(struct function_sources_record){{catalog->pending_sources.items + first,
                                                      MIN(count - first, ITEMS_PER_RECORD)}});
    catalog->pending_sources.count = 0;
}

static void note_troubles(struct catalog *catalog, struct catalog_module *module,
                          const struct line_reader *reader)
{
    const struct binary *binary = module->binary;
    const char *name = path_basename(module->named.path);
    if (module->was_described)
        return;
    module->was_described = true;
    if (binary->code && !elf_file_is_intact(binary->code))
        catalog_note(catalog, "binary-overwritten",
                     "%s was overwritten during the recording, so names, lines or code may be "
                     "missing. Give the earlier build with --symbols",
                     module->named.path);
    else if (binary->log.refused && !(binary->debug && elf_file_has_dwarf(binary->debug)))
        catalog_note(catalog, "debug-file-mismatch",
                     "%s was not used for %s: it is from another build. Give the matching file "
                     "with --symbols",
                     binary->log.refused, name);
    else if (binary->log.failed)
        catalog_note(catalog, "debug-info-incomplete", "%s may lack %s: %s", name,
                     reader ? "inlined functions" : "lines", binary->log.failed);
}

void describe_module(struct catalog *catalog, struct catalog_module *module, bool with_lines)
{
    CLEANUP(line_reader_destroyp)
    struct line_reader *reader =
        module->binary && with_lines ? line_reader_create(module->binary) : NULL;
    choose_other_parts(catalog, module);
    if (reader) {
        module->lines_from = module->binary->debug->name;
        describe_functions(catalog, module, reader);
        write_frame_lines(catalog, module, reader);
    }
    if (module->dumped)
        describe_dumped_code(catalog, module, with_lines);
    else
        write_code(catalog, module, reader);
    catalog_write_sources(catalog);
    if (module->binary)
        note_troubles(catalog, module, reader);
    catalog_write_origin(catalog, module);
    module->frames.count = module->named_count = 0;
    catalog_trim(catalog, module);
}
