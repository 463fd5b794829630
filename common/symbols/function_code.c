#include "common/symbols/function_code.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/symbols/branches.h"
#include "common/symbols/demangle.h"

#include <inttypes.h>

struct local_binary {
    struct local_binary *next;
    struct search_places places;
    struct binary *binary;
    struct line_reader *reader;
};

void function_code_deinit(struct function_code *code)
{
    vector_deinit(&code->rows);
    vector_deinit(&code->targets);
    arena_deinit(&code->arena);
    *code = (struct function_code){0};
}

static bool row_equals(const struct source_row *row, const struct source_place *place)
{
    if (row->level_count != place->level_count)
        return false;
    for (size_t i = 0; i < row->level_count; i++) {
        const struct source_level *a = &row->levels[i], *b = &place->levels[i];
        if (a->line != b->line || a->file != b->file || a->function.name != b->function.name)
            return false;
    }
    return true;
}

void function_code_add_rows(struct function_code *code, struct line_reader *reader, uint64_t bias)
{
    for (size_t offset = 0; offset < code->bytes.size;) {
        const uint64_t address = code->address - bias + offset;
        const struct source_place place = line_reader_at(reader, address);
        const uint32_t size = (uint32_t)MIN(MAX(place.end - address, 1), code->bytes.size - offset);
        offset += size;
        if (code->rows.count && row_equals(vector_last(&code->rows), &place)) {
            vector_last(&code->rows)->size += size;
            continue;
        }
        const size_t level_bytes = place.level_count * sizeof(*place.levels);
        const void *levels =
            level_bytes ? arena_copy(&code->arena, place.levels, level_bytes) : NULL;
        vector_push(&code->rows, (struct source_row){size, levels, place.level_count});
    }
    if (code->rows.count == 1 && !code->rows.items[0].level_count)
        code->rows.count = 0;
}

struct target_names {
    struct symbol_table *functions;
    struct binary *binary; /* or NULL */
    uint64_t bias;
};

/* For the caller to free. Only between the parts of one function may a jump land in the middle. */
static char *name_symbol(const struct target_names *names, uint64_t from, uint64_t to)
{
    const struct symbol *symbol = symbol_table_at(names->functions, to);
    if (!symbol || !symbol->name)
        return NULL;
    const char *ending =
        strstr(symbol->name + symbol_stem_length(symbol->name), ".cold") ? ".cold" : "";
    if (symbol->start == to)
        return demangle_with_ending(symbol->name, symbol->flags & SYMBOL_PLT ? "@plt" : ending);
    const struct symbol *source = symbol_table_at(names->functions, from);
    if (!source || symbol_table_whole(names->functions, symbol) !=
                       symbol_table_whole(names->functions, source))
        return NULL;
    AUTO_FREE char *place = string_format("%s+0x%" PRIx64, ending, to - symbol->start);
    return demangle_with_ending(symbol->name, place);
}

static char *name_target(const struct target_names *names, const struct direct_branch *branch)
{
    const uint64_t target = branch->target - names->bias;
    if (branch->through_slot) {
        const char *name = names->binary ? binary_slot_name(names->binary, target) : NULL;
        return name ? demangle(name) : NULL;
    }
    char *name = name_symbol(names, branch->address - names->bias, target);
    if (name || !names->binary || !target ||
        binary_function_at(names->binary, target).start != target)
        return name;
    return string_format("%s+0x%" PRIx64, path_basename(names->binary->request.path), target);
}

static int compare_targets(const void *left, const void *right)
{
    const struct direct_branch *a = left, *b = right;
    return COMPARE(a->target, b->target);
}

static void add_targets(struct function_code *code, const char *arch,
                        const struct target_names *names)
{
    AUTO_VECTOR branch_vector branches = {0};
    branches_find(arch, code->bytes, code->address, &branches);
    vector_sort(&branches, compare_targets);
    VECTOR_EACH (branch, &branches) {
        const bool is_inside =
            branch->target != code->address && branch->target - code->address < code->bytes.size;
        if (is_inside ||
            (code->targets.count && vector_last(&code->targets)->address == branch->target))
            continue;
        AUTO_FREE char *name = name_target(names, branch);
        if (name)
            vector_push(&code->targets,
                        (struct named_target){branch->target, arena_string(&code->arena, name)});
    }
}

void function_code_add_targets(struct function_code *code, struct binary *binary, uint64_t bias)
{
    const struct elf_file *file = binary->code ? binary->code : binary->debug;
    if (file)
        add_targets(code, file->arch,
                    &(struct target_names){binary_functions(binary), binary, bias});
}

void function_code_add_targets_from(struct function_code *code, const char *arch,
                                    struct symbol_table *functions)
{
    add_targets(code, arch, &(struct target_names){functions});
}

static struct error *explain_absence(const struct binary *binary)
{
    AUTO_BUFFER struct buffer text = {0};
    if (binary->request.build_id.size)
        buffer_append_string(&text, " with build id ");
    buffer_append_hex(&text, binary->request.build_id);
    for (size_t i = 0; i < binary->log.tried.count; i++)
        buffer_printf(&text, "%s%s%s", i ? "; " : " (", binary->log.tried.items[i],
                      i + 1 == binary->log.tried.count ? ")" : "");
    return error_no_data("found no %s%s",
                         binary->request.kernel_release ? "vmlinux"
                                                        : path_basename(binary->request.path),
                         buffer_string(&text));
}

void local_binaries_deinit(struct local_binaries *binaries)
{
    while (binaries->first) {
        struct local_binary *local = binaries->first;
        binaries->first = local->next;
        line_reader_destroy(local->reader);
        binary_destroy(local->binary);
        search_places_deinit(&local->places);
        free(local);
    }
}

static struct local_binary *open_local(struct local_binaries *binaries,
                                       const struct local_code_request *request)
{
    for (struct local_binary *local = binaries->first; local; local = local->next)
        if (string_equal(local->binary->request.path, request->path) &&
            bytes_equal(local->binary->request.build_id, request->build_id))
            return local;
    struct local_binary *local = NEW_ARRAY(struct local_binary, 1);
    local->next = binaries->first;
    binaries->first = local;
    local->places = (struct search_places){request->symbol_paths, .debuginfod = true};
    local->binary = binary_create(&local->places,
                                  &(struct file_request){.wanted = WANT_CODE,
                                                         .path = request->path,
                                                         .build_id = request->build_id,
                                                         .kernel_release = request->kernel_release,
                                                         .access = OWN_FILES});
    if (local->binary->code)
        local->reader = line_reader_create(local->binary);
    return local;
}

struct error *function_code_find(struct local_binaries *binaries,
                                 const struct local_code_request *request,
                                 struct function_code *code)
{
    const struct local_binary *local = open_local(binaries, request);
    const struct elf_file *file = local->binary->code;
    if (!file)
        return explain_absence(local->binary);
    uint64_t start = request->start;
    if (request->kernel_release && !binary_find_symbol(local->binary, request->symbol, &start))
        return error_no_data("%s has no function %s, or several", file->name, request->symbol);
    const size_t size = MIN(request->size, 16 * FUNCTION_CODE_LIMIT_BYTES);
    uint8_t *bytes = arena_allocate(&code->arena, size, 1);
    if (!elf_file_read(file, start, bytes, size))
        return error_no_data("%s has no code at 0x%" PRIx64, file->name, start);
    code->address = request->start;
    code->bytes = (struct bytes){bytes, size};
    if (local->reader)
        function_code_add_rows(code, local->reader, request->start - start);
    function_code_add_targets(code, local->binary, request->start - start);
    return NULL;
}
