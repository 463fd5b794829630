/* Fills a catalog with what a recording already says, and lets it write what files here can add. */
#include "common/base/file.h"
#include "common/format/reader.h"
#include "common/naming/catalog.h"
#include "common/symbols/split_search.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* An item of one of a module's vectors. */
struct frame_spot {
    struct catalog_module *module;
    uint32_t index;
};

struct place_map {
    struct id_map by_id;
    VECTOR(struct frame_spot) places;
};

struct supplement {
    struct catalog catalog;
    struct naming_options options;
    struct reader *reader;
    struct arena scratch;
    const char *kernel_release;
    struct place_map frames, functions;
    struct id_map leaf_frames; /* of each stack */
    VECTOR(struct elf_file *) binaries;
};

static void supplement_deinit(struct supplement *supplement)
{
    catalog_deinit(&supplement->catalog);
    VECTOR_EACH (file, &supplement->binaries)
        elf_file_destroy(*file);
    vector_deinit(&supplement->binaries);
    reader_destroy(supplement->reader);
    arena_deinit(&supplement->scratch);
    id_map_deinit(&supplement->frames.by_id);
    vector_deinit(&supplement->frames.places);
    id_map_deinit(&supplement->functions.by_id);
    vector_deinit(&supplement->functions.places);
    id_map_deinit(&supplement->leaf_frames);
}

static void place_add(struct place_map *map, uint32_t id, struct catalog_module *module,
                      size_t index)
{
    vector_push(&map->places, (struct frame_spot){module, (uint32_t)index});
    id_map_set(&map->by_id, id, (uint32_t)map->places.count);
}

static struct frame_spot place_of(const struct place_map *map, uint32_t id)
{
    const uint32_t number = id_map_get(&map->by_id, id);
    return number ? map->places.items[number - 1] : (struct frame_spot){0};
}

static void take_header(struct supplement *supplement, const void *record)
{
    supplement->kernel_release = ((const struct header_record *)record)->kernel;
}

static void take_module(struct supplement *supplement, const void *item)
{
    const struct module_record *record = item;
    const struct named_module named = {record->id, record->kind, record->path, .root_fd = -1};
    struct catalog_module *module = catalog_add_module(&supplement->catalog, &named);
    module->build_id = record->build_id;
    module->has_offsets = record->has_offsets;
}

static void take_origin(struct supplement *supplement, const void *item)
{
    const struct module_symbols_record *record = item;
    struct catalog_module *module = catalog_find_module(&supplement->catalog, record->module);
    if (!module)
        return;
    module->names_from = record->names_from;
    module->lines_from = *record->lines_from ? record->lines_from : NULL;
    /* Lines without their inlined calls are worth reading again. */
    VECTOR_EACH (tried, &record->tried)
        if (strstr(*tried, SPLIT_DWARF_MISSING) && supplement->options.symbol_paths.count)
            module->lines_from = NULL;
    module->producer = *record->producer ? record->producer : NULL;
}

static void take_file(struct supplement *supplement, const void *record)
{
    catalog_seed_file(&supplement->catalog, record);
}

static void take_function(struct supplement *supplement, const void *item)
{
    const struct function_record *record = item;
    struct catalog *catalog = &supplement->catalog;
    catalog->last_function_id = MAX(catalog->last_function_id, record->id);
    struct catalog_module *module = catalog_find_module(catalog, record->module);
    if (!module || !record->size)
        return;
    place_add(&supplement->functions, record->id, module, module->functions.count);
    vector_push(&module->functions, (struct catalog_function){.start = record->start,
                                                              .size = record->size,
                                                              .id = record->id,
                                                              .flags = record->flags,
                                                              .has_source = module->lines_from});
    id_map_set(&module->functions_by_key, record->start, (uint32_t)module->functions.count);
    if (module->named.kind == MODULE_KERNEL)
        module_add_anchor(catalog, module, *record->symbol ? record->symbol : record->name,
                          record->start);
}

static void take_names(struct supplement *supplement, const void *item)
{
    const struct frame_names_record *record = item;
    for (size_t i = 0; i < record->names.count; i++) {
        const struct frame_spot frame = place_of(&supplement->frames, record->names.items[i].frame);
        const struct frame_spot function =
            place_of(&supplement->functions, record->names.items[i].function);
        if (frame.module && frame.module == function.module)
            frame.module->frames.items[frame.index].function = function.index + 1;
    }
}

static void take_code(struct supplement *supplement, const void *item)
{
    const struct code_record *record = item;
    const struct frame_spot function = place_of(&supplement->functions, record->function);
    if (function.module)
        function.module->functions.items[function.index].recorded_code = record;
}

static void take_frames(struct supplement *supplement, struct bytes payload)
{
    for (struct frame_reader frames = frame_reader_over(payload); frame_reader_next(&frames);) {
        struct catalog_module *module =
            catalog_find_module(&supplement->catalog, frames.frame.module);
        if (!module)
            continue;
        place_add(&supplement->frames, frames.frame.id, module, module->frames.count);
        vector_push(&module->frames, (struct catalog_frame){frames.frame.address, frames.frame.id,
                                                            .has_lines = module->lines_from});
    }
}

static void take_stacks(struct supplement *supplement, struct bytes payload)
{
    for (struct stack_reader stacks = stack_reader_over(payload); stack_reader_next(&stacks);)
        if (stacks.stack.frame)
            id_map_set(&supplement->leaf_frames, stacks.stack.id, stacks.stack.frame);
}

static void take_samples(struct supplement *supplement, struct bytes payload)
{
    for (struct sample_reader samples = sample_reader_over(payload);
         sample_reader_next(&samples);) {
        const uint32_t id = id_map_get(&supplement->leaf_frames, samples.sample.stack);
        const struct frame_spot frame = place_of(&supplement->frames, id);
        if (frame.module)
            frame.module->frames.items[frame.index].is_leaf = true;
    }
}

/* In the order in which they depend on one another. */
static const struct supplement_pass {
    const struct schema *schema;
    void (*take)(struct supplement *supplement, const void *record);
    enum record_type packed_type;
    void (*take_packed)(struct supplement *supplement, struct bytes payload);
    bool for_code;
} passes[] = {
    {&header_schema, take_header},
    {&module_schema, take_module},
    {&module_symbols_schema, take_origin},
    {&source_file_schema, take_file},
    {&function_schema, take_function},
    {.packed_type = RECORD_FRAMES, take_frames},
    {&frame_names_schema, take_names},
    {&code_schema, take_code},
    {.packed_type = RECORD_STACKS, take_stacks, .for_code = true},
    {.packed_type = RECORD_SAMPLES, take_samples, .for_code = true},
};

static void run_pass(struct supplement *supplement, const struct supplement_pass *pass)
{
    reader_rewind(supplement->reader,
                  RECORD_BIT(pass->schema ? pass->schema->type : pass->packed_type));
    for (struct record record; reader_next(supplement->reader, &record);) {
        const void *decoded =
            pass->schema ? schema_decode(pass->schema, record.payload, &supplement->scratch) : NULL;
        if (decoded)
            pass->take(supplement, decoded);
        else if (!pass->schema)
            pass->take_packed(supplement, record.payload);
    }
}

/* Only the binary tells which address an offset has: a debug file has offsets of its own. */
static bool line_up_offsets(struct catalog *catalog, struct catalog_module *module)
{
    const struct elf_file *code = module->binary->code;
    if (!code && module->binary->debug)
        catalog_note(
            catalog, "module-unreadable",
            "%s was missing when this was recorded, so %s alone cannot name its functions. "
            "Give the binary too with --symbols",
            module->named.path, module->binary->debug->name);
    bool is_known = false;
    VECTOR_EACH (frame, &module->frames) {
        uint64_t address = 0;
        if (!code || !elf_file_address_of(code, frame->address, &address))
            continue;
        if (is_known && module->bias != frame->address - address)
            return false;
        module->bias = frame->address - address;
        is_known = true;
    }
    return is_known;
}

/* Code comes only from the given paths here; kannotate looks further for the one function it shows.
 */
static bool open_module(struct supplement *supplement, struct catalog_module *module)
{
    struct catalog *catalog = &supplement->catalog;
    const bool is_kernel = module->named.kind == MODULE_KERNEL;
    struct file_request request = {.wanted = WANT_CODE,
                                   .path = module->named.path,
                                   .build_id = module->build_id,
                                   .kernel_release = is_kernel ? supplement->kernel_release : NULL,
                                   .access = OWN_FILES,
                                   .given_places_only = true};
    CLEANUP(search_log_deinit) struct search_log log = {0};
    struct elf_file *code = file_search(&catalog->places, &request, &log);
    vector_push(&supplement->binaries, code);
    if (!code && module->lines_from)
        return false;
    request.wanted = WANT_DEBUG;
    request.binary = code;
    /* Nobody expects a report to download a kernel's gigabyte of debug information. */
    request.given_places_only = is_kernel;
    if (is_kernel)
        module_open_vmlinux(catalog, module, &request);
    else
        module->binary = binary_create(&catalog->places, &request);
    const struct elf_file *found = code ? code : module->binary->debug;
    if (found && !module->build_id.size)
        catalog_note(catalog, "symbols-unverified",
                     "%s has no build id, so %s was matched by its name alone", module->named.path,
                     found->name);
    return !module->has_offsets || line_up_offsets(catalog, module);
}

/* A function that has just been named takes over the bytes that were recorded without a name. */
static void want_code(struct catalog_module *module)
{
    VECTOR_EACH (frame, &module->frames)
        if (frame->is_leaf && frame->function)
            module->functions.items[frame->function - 1].leaves++;
    const bool has_new_lines = !module->lines_from && module->binary->debug;
    VECTOR_EACH (function, &module->functions) {
        const struct code_record *recorded = function->recorded_code;
        const uint32_t heir = id_map_get(&module->functions_by_key, function->start);
        if (recorded && recorded->address == function->start)
            module->functions.items[heir - 1].recorded_code = recorded;
        const bool is_superseded = function != &module->functions.items[heir - 1];
        /* A listing could not find the others itself, where their addresses are not the file's. */
        const bool is_needed = function->leaves > 0 || (module->has_offsets && module->bias);
        function->wants_code = !is_superseded && (recorded ? has_new_lines : is_needed);
    }
}

static void supplement_module(struct supplement *supplement, struct catalog_module *module)
{
    const enum module_kind kind = module->named.kind;
    if (!module->frames.count || kind == MODULE_UNKNOWN || kind == MODULE_JIT ||
        kind == MODULE_SYMBOLIC || !open_module(supplement, module))
        return;
    if (kind != MODULE_KERNEL)
        name_binary_frames(&supplement->catalog, module);
    want_code(module);
    describe_module(&supplement->catalog, module, true);
    binary_forget(module->binary);
}

static struct error *check_paths(const string_vector *paths)
{
    VECTOR_EACH (path, paths) {
        struct stat status;
        if (stat(*path, &status) != 0)
            return error_system(errno, "cannot use --symbols %s", *path);
    }
    return NULL;
}

struct error *naming_supplement(struct bytes recording, const string_vector *symbol_paths, int *fd)
{
    *fd = -1;
    TRY(check_paths(symbol_paths));
    AUTO_CLOSE int output = memfd_create("symbols", MFD_CLOEXEC);
    if (output < 0)
        return error_system(errno, "cannot make room for symbols");
    CLEANUP(writer_destroyp)
    struct writer *writer = writer_create(output, "the symbols that were found");
    CLEANUP(supplement_deinit)
    struct supplement supplement = {.options.symbol_paths = *symbol_paths, .kernel_release = ""};
    catalog_init(&supplement.catalog, writer, &supplement.options);
    supplement.catalog.places.debuginfod = true;
    TRY(reader_create(recording, "the recording", &supplement.reader));
    for (size_t i = 0; i < ARRAY_COUNT(passes); i++)
        if (!passes[i].for_code || symbol_paths->count)
            run_pass(&supplement, &passes[i]);
    VECTOR_EACH (module, &supplement.catalog.modules)
        supplement_module(&supplement, *module);
    TRY(writer_flush(writer));
    if (writer_written_bytes(writer) <= PREAMBLE_BYTES)
        return NULL;
    *fd = fcntl(output, F_DUPFD_CLOEXEC, 0);
    return *fd < 0 ? error_system(errno, "cannot make room for symbols") : NULL;
}
