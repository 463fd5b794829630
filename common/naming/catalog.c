#include "common/naming/catalog.h"

#include "common/base/file.h"

#define SYMBOL_MEMORY_LIMIT_BYTES (32 * MIB)
#define NAMES_PER_RECORD 16384
#define NOTE_LIMIT 32

void catalog_init(struct catalog *catalog, struct writer *writer,
                  const struct naming_options *options)
{
    *catalog =
        (struct catalog){.writer = writer, .options = options, .places = {&options->symbol_paths}};
}

void catalog_deinit(struct catalog *catalog)
{
    VECTOR_EACH (each, &catalog->modules) {
        struct catalog_module *module = *each;
        binary_destroy(module->binary);
        vector_deinit(&module->frames);
        vector_deinit(&module->functions);
        vector_deinit(&module->anchors);
        id_map_deinit(&module->functions_by_key);
        dumped_names_destroy(module->dumped);
        close_variable(&module->jit_directory_fd);
    }
    vector_deinit(&catalog->modules);
    id_map_deinit(&catalog->modules_by_id);
    interner_deinit(&catalog->inlined_keys);
    interner_deinit(&catalog->file_keys);
    vector_deinit(&catalog->inlined_ids);
    vector_deinit(&catalog->file_ids);
    vector_deinit(&catalog->pending_sources);
    symbol_table_deinit(&catalog->kallsyms);
    interner_deinit(&catalog->kernel_modules);
    search_places_deinit(&catalog->places);
    arena_deinit(&catalog->arena);
}

struct catalog_module *catalog_add_module(struct catalog *catalog, const struct named_module *named)
{
    struct catalog_module *module = ARENA_NEW(&catalog->arena, struct catalog_module, 1);
    *module = (struct catalog_module){.named = *named, .jit_directory_fd = -1};
    module->named.path =
        arena_string(&catalog->arena, named->found_path ? named->found_path : named->path);
    module->problem = module->named.problem =
        named->problem ? arena_string(&catalog->arena, named->problem) : NULL;
    vector_push(&catalog->modules, module);
    id_map_set(&catalog->modules_by_id, named->id, (uint32_t)catalog->modules.count);
    return module;
}

struct catalog_module *catalog_find_module(const struct catalog *catalog, uint32_t id)
{
    const uint32_t number = id_map_get(&catalog->modules_by_id, id);
    return number ? catalog->modules.items[number - 1] : NULL;
}

struct file_access module_access(const struct catalog_module *module)
{
    if (module->named.kind == MODULE_KERNEL || module->named.kind == MODULE_VDSO)
        return OWN_FILES;
    return (struct file_access){module->named.root_fd, module->named.owner_uid};
}

uint32_t catalog_add_function(struct catalog *catalog, struct catalog_module *module, uint64_t key,
                              struct function_record record)
{
    record.id = ++catalog->last_function_id;
    writer_add(catalog->writer, &function_schema, &record);
    vector_push(&module->functions, (struct catalog_function){.start = record.start,
                                                              .size = record.size,
                                                              .id = record.id,
                                                              .flags = record.flags});
    id_map_set(&module->functions_by_key, key, (uint32_t)module->functions.count);
    return (uint32_t)module->functions.count;
}

void catalog_write_names(struct catalog *catalog, const struct catalog_module *module,
                         const u32_vector *frames)
{
    AUTO_VECTOR VECTOR(struct frame_name) names = {0};
    VECTOR_EACH (index, frames) {
        const struct catalog_frame *frame = &module->frames.items[*index];
        const uint32_t id = frame->function ? module->functions.items[frame->function - 1].id : 0;
        vector_push(&names, (struct frame_name){frame->id, id});
        if (names.count == NAMES_PER_RECORD || index == vector_last(frames)) {
            writer_add(catalog->writer, &frame_names_schema,
                       &(struct frame_names_record){LIST_OF(names)});
            names.count = 0;
        }
    }
}

void catalog_write_origin(struct catalog *catalog, const struct catalog_module *module)
{
    const struct binary *binary = module->binary;
    AUTO_VECTOR string_vector tried = {0};
    if (module->problem)
        vector_push(&tried, module->problem);
    const bool is_whole = binary && binary->debug && elf_file_has_dwarf(binary->debug) &&
                          !binary->log.refused && !binary->log.failed;
    for (size_t i = 0; binary && !is_whole && i < binary->log.tried.count; i++)
        vector_push(&tried, binary->log.tried.items[i]);
    writer_add(catalog->writer, &module_symbols_schema,
               &(struct module_symbols_record){module->named.id, module->names_from,
                                               module->lines_from, LIST_OF(tried),
                                               module->producer});
}

void catalog_note(struct catalog *catalog, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = string_vformat(format, arguments);
    va_end(arguments);
    if (catalog->note_count++ < NOTE_LIMIT)
        writer_add(catalog->writer, &note_schema, &(struct note_record){code, text});
}

void catalog_trim(struct catalog *catalog, const struct catalog_module *in_use)
{
    size_t bytes = 0;
    VECTOR_EACH (module, &catalog->modules) {
        struct binary *binary = (*module)->binary;
        if (!binary || *module == in_use)
            continue;
        if (bytes + binary_memory_bytes(binary) > SYMBOL_MEMORY_LIMIT_BYTES)
            binary_forget(binary);
        bytes += binary_memory_bytes(binary);
    }
}
