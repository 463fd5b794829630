#include "common/import/pprof/locations.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/symbols/lines.h"

/* A small file can name one long string in millions of places. */
#define NAME_LIMIT_BYTES GIB
#define CHECKED_LOCATION_LIMIT 1000
/* Go's runtime and its DWARF differ on a few lines. Another build differs on most. */
#define AGREEING_PERCENT 95

/* Empty unless the text is hexadecimal, as the ids of Go's own linker are not. */
static struct bytes parse_build_id(const char *text, struct arena *arena)
{
    const size_t length = strlen(text);
    if (length % 2 || text[strspn(text, "0123456789abcdefABCDEF")])
        return (struct bytes){0};
    uint8_t *id = ARENA_NEW(arena, uint8_t, length / 2 + 1);
    for (size_t i = 0; i < length / 2; i++)
        id[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return (struct bytes){id, length / 2};
}

static struct pprof_module *module_of(const struct pprof_locations *locations,
                                      const Pprof__Location *location)
{
    return &locations->modules
                .items[id_map_get(&locations->tables->mappings.by_id, location->mapping)];
}

static uint64_t address_in(const struct pprof_module *module, const struct elf_file *file,
                           const Pprof__Location *location)
{
    return module->has_file_addresses
               ? location->address
               : foreign_mapping_address(&module->mapping, file, location->address);
}

static bool lines_agree(const struct pprof_locations *locations, const struct pprof_module *module,
                        const struct named_module *found)
{
    const struct file_request request = {
        .path = found->found_path, .binary = found->file, .access = OWN_FILES};
    CLEANUP(binary_destroyp)
    struct binary *binary = binary_create(&locations->conversion->places, &request);
    CLEANUP(line_reader_destroyp) struct line_reader *reader = line_reader_create(binary);
    uint64_t checked = 0, agreeing = 0;
    VECTOR_EACH (each, &locations->tables->locations.items) {
        const Pprof__Location *location = *each;
        if (!reader || checked == CHECKED_LOCATION_LIMIT)
            break;
        if (module_of(locations, location) != module || !location->n_lines ||
            !location->lines[0]->line)
            continue;
        const struct source_place place =
            line_reader_at(reader, address_in(module, found->file, location));
        checked++;
        agreeing += place.level_count && place.levels->line == location->lines[0]->line;
    }
    return checked && agreeing * 100 >= checked * AGREEING_PERCENT;
}

static void find_binary(struct pprof_locations *locations, struct pprof_module *module)
{
    struct conversion *conversion = locations->conversion;
    const bool is_program = module == locations->modules.items + 1;
    struct named_module *found = &module->found;
    *found = foreign_module_find(conversion, &module->mapping, is_program, &locations->arena);
    if (!found->file)
        return;
    if (!module->named_count && !module->mapping.build_id.size)
        conversion_note(conversion, "symbols-unverified",
                        "the profile has no build id for %s, so %s was matched by its name and "
                        "layout alone",
                        path_basename(found->path), found->found_path);
    if (!module->named_count || !conversion->naming.symbol_paths.count)
        return;
    module->uses_binary = lines_agree(locations, module, found);
    if (!module->uses_binary && is_program)
        conversion_note(conversion, "debug-file-mismatch",
                        "%s was not used for its machine code: it has no lines, or not those of "
                        "the profile. Give the build that was profiled with --symbols",
                        found->found_path);
}

void pprof_locations_init(struct pprof_locations *locations, const struct pprof_tables *tables,
                          struct conversion *conversion)
{
    *locations = (struct pprof_locations){.tables = tables, .conversion = conversion};
    vector_push(&locations->modules, (struct pprof_module){.mapping.path = ""});
    VECTOR_EACH (each, &tables->mappings.items) {
        const Pprof__Mapping *mapping = *each;
        const struct bytes build_id =
            parse_build_id(pprof_text(tables, mapping->build_id_text), &locations->arena);
        vector_push(&locations->modules,
                    (struct pprof_module){{mapping->start, mapping->end, mapping->file_offset,
                                           pprof_text(tables, mapping->path_text), build_id},
                                          .has_file_addresses = !mapping->start});
    }
    vector_resize(&locations->frames, tables->locations.items.count);
    VECTOR_EACH (each, &tables->locations.items) {
        const Pprof__Location *location = *each;
        struct pprof_module *module = module_of(locations, location);
        ++*(location->n_lines ? &module->named_count : &module->unnamed_count);
    }
    VECTOR_EACH (module, &locations->modules)
        if (module->unnamed_count || (module->named_count && conversion->naming.symbol_paths.count))
            find_binary(locations, module);
}

const char *pprof_locations_arch(const struct pprof_locations *locations)
{
    VECTOR_EACH (module, &locations->modules)
        if (module->found.file)
            return module->found.file->arch;
    return NULL;
}

void pprof_locations_deinit(struct pprof_locations *locations)
{
    VECTOR_EACH (module, &locations->modules)
        if (!module->of_code)
            elf_file_destroy(module->found.file);
    vector_deinit(&locations->modules);
    vector_deinit(&locations->frames);
    arena_deinit(&locations->arena);
}

static struct code_place place_of_code(struct pprof_locations *locations,
                                       struct pprof_module *module, const Pprof__Location *location)
{
    if (!module->of_code)
        module->of_code = builder_add_module(locations->conversion->builder, module->found,
                                             module->mapping.build_id);
    return (struct code_place){module->of_code, address_in(module, module->found.file, location)};
}

static uint32_t line_number(int64_t line)
{
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static struct symbol_level level_of(struct pprof_locations *locations, const Pprof__Line *line)
{
    const struct pprof_tables *tables = locations->tables;
    const Pprof__Function *function = pprof_table_find(&tables->functions, line->function);
    locations->met_undefined |= !function || function->name_text >= tables->strings.count;
    if (!function)
        return (struct symbol_level){.function = "[unknown]"};
    const char *name = pprof_text(tables, function->name_text);
    const char *symbol = pprof_text(tables, function->symbol_text);
    const char *file = pprof_text(tables, function->file_text);
    const struct symbol_level level = {*name     ? name
                                       : *symbol ? symbol
                                                 : "[unknown]",
                                       *file ? file : NULL, line_number(line->line),
                                       line_number(function->line)};
    locations->name_bytes += strlen(level.function) + strlen(file);
    return level;
}

static struct error *name_frame(struct pprof_locations *locations, struct pprof_module *module,
                                const Pprof__Location *location, struct captured_frame *frame)
{
    if (location->n_lines > PPROF_INLINE_LIMIT)
        return error_failed("this pprof profile has %zu levels of inlining; the limit is %d",
                            location->n_lines, PPROF_INLINE_LIMIT);
    struct symbol_level *levels =
        ARENA_NEW(&locations->arena, struct symbol_level, location->n_lines);
    for (size_t i = 0; i < location->n_lines; i++)
        levels[i] = level_of(locations, location->lines[i]);
    if (locations->name_bytes > NAME_LIMIT_BYTES)
        return error_failed("the names of this pprof profile's locations add up to over 1 GiB, "
                            "the limit");
    const char *path = *module->mapping.path ? module->mapping.path : "[unknown]";
    if (!module->of_names)
        module->of_names = builder_add_module(locations->conversion->builder,
                                              named_module_of_ours(MODULE_SYMBOLIC, path),
                                              module->mapping.build_id);
    struct frame_symbol *symbol = ARENA_NEW(&locations->arena, struct frame_symbol, 1);
    *symbol = (struct frame_symbol){string_starts_with(path, "[kernel") ? LANGUAGE_KERNEL
                                                                        : LANGUAGE_OF_MODULE,
                                    {levels, location->n_lines}};
    frame->place.module = module->of_names;
    frame->symbol = symbol;
    return NULL;
}

static struct captured_frame unknown_frame(const struct pprof_locations *locations)
{
    return (struct captured_frame){{builder_unknown_module(locations->conversion->builder)}};
}

static struct error *frame_of(struct pprof_locations *locations, uint64_t id,
                              struct captured_frame *result)
{
    const struct pprof_table *table = &locations->tables->locations;
    const uint32_t number = id_map_get(&table->by_id, id);
    if (!number) {
        locations->met_undefined = true;
        *result = unknown_frame(locations);
        return NULL;
    }
    struct captured_frame *frame = &locations->frames.items[number - 1];
    if (!frame->place.module) {
        const Pprof__Location *location = table->items.items[number - 1];
        struct pprof_module *module = module_of(locations, location);
        frame->known_id = ARENA_NEW(&locations->arena, uint32_t, 1);
        if (location->n_lines && !module->uses_binary)
            TRY(name_frame(locations, module, location, frame));
        else
            frame->place = place_of_code(locations, module, location);
    }
    *result = *frame;
    return NULL;
}

struct error *pprof_locations_capture(struct pprof_locations *locations,
                                      const Pprof__Sample *sample, struct captured_stack *stack)
{
    vector_resize(&stack->frames, sample->n_locations);
    for (size_t i = 0; i < sample->n_locations; i++)
        TRY(frame_of(locations, sample->locations[i], &stack->frames.items[i]));
    if (!sample->n_locations) /* as Go has for allocations wholly inside its runtime */
        vector_push(&stack->frames, unknown_frame(locations));
    conversion_choose_root(stack);
    return NULL;
}
