/* Gives the frames of generated code the names, lines and bytes that a jitdump file has of it. */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/naming/catalog.h"
#include "common/symbols/branches.h"
#include "common/symbols/jit_lines.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

/* Where frames saw two pieces of code, and nothing tells their samples apart. */
#define MIXED_NAME "[replaced code]"
#define LINES_PER_RECORD 2048

struct dumped_names {
    struct jit_dump dump;
    VECTOR(struct jit_code) codes; /* for each of the module's functions; of size 0 if none */
    struct interner files;
    uint64_t read_bytes; /* the file's size when it was last read */
};

void dumped_names_destroy(struct dumped_names *names)
{
    if (!names)
        return;
    close_variable(&names->dump.fd);
    jit_dump_deinit(&names->dump);
    vector_deinit(&names->codes);
    interner_deinit(&names->files);
    free(names);
}

static struct dump_query begin_query(const struct catalog *catalog)
{
    return (struct dump_query){.now_ns = catalog->options->converts ? UINT64_MAX : monotonic_ns()};
}

static uint64_t file_bytes(const struct dumped_names *names)
{
    struct stat status;
    return fstat(names->dump.fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool dump_has_grown(const struct catalog_module *module)
{
    return !module->dumped || module->dumped->read_bytes != file_bytes(module->dumped);
}

/* Each compilation is a function record of its own. Readers join those of one name. */
static uint32_t function_of(struct catalog *catalog, struct catalog_module *module,
                            const struct dump_answer *answer)
{
    struct dumped_names *names = module->dumped;
    const struct jit_code code = answer->is_mixed ? (struct jit_code){0} : answer->code;
    const uint64_t fields[] = {code.name_offset, code.start};
    const uint64_t key = hash_bytes(fields, sizeof(fields));
    uint32_t number = id_map_get(&module->functions_by_key, key);
    if (number)
        return number;
    AUTO_FREE char *name = code.size ? jit_dump_name(&names->dump, &code) : string_copy(MIXED_NAME);
    number = catalog_add_function(
        catalog, module, key,
        (struct function_record){
            .module = module->named.id, .name = name, .start = code.start, .size = code.size});
    vector_resize(&names->codes, number);
    names->codes.items[number - 1] = code;
    return number;
}

static struct error *open_dump(struct catalog_module *module)
{
    if (module->dumped)
        return NULL;
    const int fd = target_file_open(module_access(module), module->named.dump.path);
    if (fd < 0)
        return error_system(errno, "%s", module->named.dump.path);
    module->dumped = NEW(struct dumped_names);
    module->dumped->dump.fd = fd;
    return NULL;
}

struct error *name_from_dump(struct catalog *catalog, struct catalog_module *module,
                             jit_naming_vector *namings)
{
    TRY(open_dump(module));
    struct jit_dump *dump = &module->dumped->dump;
    struct dump_query query = begin_query(catalog);
    for (uint32_t i = 0; i < namings->count; i++) {
        const struct catalog_frame *frame = &module->frames.items[namings->items[i].frame];
        vector_push(&query.answers,
                    (struct dump_answer){frame->address,
                                         frame->first_seen_ns ?: module->named.dump.since_ns,
                                         frame->last_seen_ns ?: UINT64_MAX, i});
    }
    module->dumped->read_bytes = file_bytes(module->dumped);
    jit_dump_answer(dump, &query);
    const bool is_cut = dump->offset != module->dumped->read_bytes;
    VECTOR_EACH (answer, &query.answers) {
        struct jit_naming *naming = &namings->items[answer->tag];
        naming->function = answer->code.size ? function_of(catalog, module, answer) : 0;
        naming->is_mixed = answer->is_mixed;
        naming->may_be_outdated = is_cut && answer->from_ns > query.last_clock_ns;
        naming->name_hash = answer->code.name_hash;
    }
    vector_deinit(&query.answers);
    if (dump->problem)
        return error_failed("%s: %s", module->named.dump.path, dump->problem);
    return query.code_count ? NULL : error_failed("%s: has no code", module->named.dump.path);
}

/* Or NULL. */
static const struct jit_code *code_of(const struct catalog_module *module, size_t function)
{
    const struct dumped_names *names = module->dumped;
    return function < names->codes.count && names->codes.items[function].size
               ? &names->codes.items[function]
               : NULL;
}

static int compare_functions_of_frames(const void *left, const void *right)
{
    const struct catalog_frame *a = left, *b = right;
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->address, b->address);
}

/* Compilations of one name must agree on where it is defined, or readers would keep them apart. */
static void add_sources(struct catalog *catalog, struct catalog_module *module,
                        const struct id_map *sources_by_name, const jit_line_vector *sources)
{
    for (size_t i = 0; i < module->functions.count; i++) {
        const struct jit_code *code = code_of(module, i);
        const uint32_t number = code ? id_map_get(sources_by_name, code->name_hash) : 0;
        struct catalog_function *function = &module->functions.items[i];
        if (!number || number > sources->count || function->has_source)
            continue;
        function->has_source = true;
        const struct jit_line *source = &sources->items[number - 1];
        vector_push(&catalog->pending_sources,
                    (struct function_source){
                        function->id, catalog_file(catalog, module, source->file), source->line});
    }
}

static void write_lines(struct catalog *catalog, struct catalog_module *module)
{
    struct dumped_names *names = module->dumped;
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(id_map_deinit) struct id_map sources_by_name = {0};
    AUTO_VECTOR jit_line_vector lines = {0}, sources = {0};
    AUTO_VECTOR VECTOR(struct frame_lines) all = {0};
    vector_sort(&module->frames, compare_functions_of_frames);
    VECTOR_EACH (frame, &module->frames) {
        const struct jit_code *code = frame->function ? code_of(module, frame->function - 1) : NULL;
        if (!code)
            continue;
        if (frame == module->frames.items || frame->function != frame[-1].function)
            jit_lines_read(&names->dump, code, &names->files, &lines);
        if (lines.count && !id_map_get(&sources_by_name, code->name_hash)) {
            vector_push(&sources, lines.items[0]);
            id_map_set(&sources_by_name, code->name_hash, (uint32_t)sources.count);
        }
        const struct jit_line *line = jit_line_at(&lines, frame->address - code->start);
        if (!line)
            continue;
        const struct source_level level = {.file = line->file, .line = line->line};
        vector_push(&all, (struct frame_lines){
                              frame->id, {catalog_levels(catalog, module, &level, 1, &arena), 1}});
    }
    for (size_t first = 0; first < all.count; first += LINES_PER_RECORD)
        writer_add(catalog->writer, &frame_lines_schema,
                   &(struct frame_lines_record){
                       {all.items + first, MIN(all.count - first, LINES_PER_RECORD)}});
    add_sources(catalog, module, &sources_by_name, &sources);
    module->lines_from = all.count ? module->named.dump.path : module->lines_from;
}

/* Readers find a function's code by a frame's address, which must then leave no doubt. */
static bool overlaps_namesake(const struct catalog_module *module, const struct jit_code *code)
{
    VECTOR_EACH (other, &module->dumped->codes)
        if (other != code && other->size && other->name_hash == code->name_hash &&
            other->start < code->start + code->size && code->start < other->start + other->size)
            return true;
    return false;
}

/* False if it is not to be had. Code that moved may have been changed for its new place. */
static bool read_bytes(struct catalog_module *module, size_t function, struct function_code *code)
{
    const struct jit_code *dumped = code_of(module, function);
    if (!module->functions.items[function].wants_code || !dumped || dumped->was_moved ||
        overlaps_namesake(module, dumped))
        return false;
    const struct bytes bytes =
        jit_dump_bytes(&module->dumped->dump, dumped->bytes_offset, dumped->size);
    if (bytes.size < dumped->size)
        return false;
    code->address = dumped->start;
    code->bytes = (struct bytes){arena_copy(&code->arena, bytes.data, bytes.size), bytes.size};
    return true;
}

static void add_rows(struct dumped_names *names, const struct jit_code *dumped,
                     struct function_code *code)
{
    AUTO_VECTOR jit_line_vector lines = {0};
    jit_lines_read(&names->dump, dumped, &names->files, &lines);
    if (lines.count && lines.items->offset)
        vector_push(&code->rows, (struct source_row){lines.items->offset});
    VECTOR_EACH (line, &lines) {
        const uint32_t end = line == vector_last(&lines) ? dumped->size : line[1].offset;
        struct source_level *level = ARENA_NEW(&code->arena, struct source_level, 1);
        *level = (struct source_level){.file = line->file, .line = line->line};
        if (end > line->offset)
            vector_push(&code->rows, (struct source_row){end - line->offset, level, 1});
    }
}

/* What each piece of code branches to, as it was when that was made. */
static void add_targets(const struct catalog *catalog, struct catalog_module *module,
                        struct function_code *codes)
{
    struct jit_dump *dump = &module->dumped->dump;
    struct dump_query query = begin_query(catalog);
    for (uint32_t i = 0; dump->arch && i < module->functions.count; i++) {
        if (!codes[i].bytes.size)
            continue;
        AUTO_VECTOR branch_vector branches = {0};
        const uint64_t made_ns = code_of(module, i)->clock_ns;
        branches_find(dump->arch, codes[i].bytes, codes[i].address, &branches);
        VECTOR_EACH (branch, &branches)
            if (!branch->through_slot && branch->target - codes[i].address >= codes[i].bytes.size)
                vector_push(&query.answers,
                            (struct dump_answer){branch->target, made_ns, made_ns, i});
    }
    if (query.answers.count)
        jit_dump_answer(dump, &query);
    VECTOR_EACH (answer, &query.answers) {
        struct function_code *code = &codes[answer->tag];
        if (!answer->code.size || answer->is_mixed || answer->code.start != answer->address ||
            (code->targets.count && vector_last(&code->targets)->address == answer->address))
            continue;
        AUTO_FREE char *name = jit_dump_name(dump, &answer->code);
        vector_push(&code->targets,
                    (struct named_target){answer->address, arena_string(&code->arena, name)});
    }
    vector_deinit(&query.answers);
}

void describe_dumped_code(struct catalog *catalog, struct catalog_module *module, bool with_lines)
{
    if (with_lines)
        write_lines(catalog, module);
    AUTO_FREE struct function_code *codes =
        NEW_ARRAY(struct function_code, module->functions.count);
    for (size_t i = 0; i < module->functions.count; i++)
        if (read_bytes(module, i, &codes[i]) && with_lines)
            add_rows(module->dumped, code_of(module, i), &codes[i]);
    add_targets(catalog, module, codes);
    for (size_t i = 0; i < module->functions.count; i++) {
        if (codes[i].bytes.size)
            catalog_write_code(catalog, module, &module->functions.items[i], &codes[i]);
        function_code_deinit(&codes[i]);
    }
}
