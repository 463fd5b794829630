/* Chooses whose machine code is worth its room in the file, and writes it. */
#include "common/naming/catalog.h"
#include "common/symbols/kernel.h"

#include <sys/utsname.h>

#define DEFAULT_BUDGET_BYTES (48 * KIB)
/* Without a budget of the user's, a function needs one sample in this many. */
#define WORTHWHILE_SHARE 1000
/* With more, a record could pass the format's limit. */
#define LEVEL_LIMIT 500000

static bool has_code_source(const struct catalog *catalog, const struct catalog_module *module)
{
    if (module->named.kind == MODULE_KERNEL)
        return catalog->options->kernel_code;
    return module->binary && module->binary->code;
}

static int compare_heat(const void *left, const void *right)
{
    const struct catalog_function *a = *(void *const *)left, *b = *(void *const *)right;
    return a->leaves != b->leaves ? COMPARE(b->leaves, a->leaves) : COMPARE(a->id, b->id);
}

void choose_code(struct catalog *catalog)
{
    const struct naming_options *options = catalog->options;
    AUTO_VECTOR VECTOR(void *) candidates = {0};
    uint64_t total_leaves = 0;
    VECTOR_EACH (module, &catalog->modules) {
        if (!has_code_source(catalog, *module))
            continue;
        VECTOR_EACH (function, &(*module)->functions) {
            total_leaves += function->leaves;
            function->wants_code = options->embed == EMBED_ALL;
            if (function->leaves && function->size <= FUNCTION_CODE_LIMIT_BYTES)
                vector_push(&candidates, function);
        }
    }
    vector_sort(&candidates, compare_heat);
    uint64_t left_bytes =
        options->code_budget_bytes ? options->code_budget_bytes : DEFAULT_BUDGET_BYTES;
    const uint64_t least_leaves = options->code_budget_bytes ? 0 : total_leaves / WORTHWHILE_SHARE;
    for (size_t i = 0; i < candidates.count && options->embed == EMBED_CODE; i++) {
        struct catalog_function *function = candidates.items[i];
        /* The hottest is what people look at first, so it goes in besides the budget. */
        function->wants_code =
            i == 0 || (function->size <= left_bytes && function->leaves >= least_leaves);
        left_bytes -= i && function->wants_code ? function->size : 0;
    }
}

static bool read_live_kernel(struct catalog *catalog, struct function_code *code, uint8_t *bytes)
{
    if (catalog->kernel_code_failed)
        return false;
    AUTO_ERROR struct error *error = kernel_code_read(code->address, bytes, code->bytes.size);
    struct utsname machine;
    if (!error && uname(&machine) == 0)
        function_code_add_targets_from(code, machine.machine, &catalog->kallsyms);
    catalog->kernel_code_failed = error;
    if (error)
        catalog_note(catalog, "kernel-code-unavailable",
                     "the kernel's code was not recorded: %s. It takes root, CONFIG_PROC_KCORE and "
                     "no lockdown; or give a vmlinux with --symbols when reading",
                     error->message);
    return !error;
}

static bool read_code(struct catalog *catalog, const struct catalog_module *module,
                      const struct catalog_function *function, struct function_code *code)
{
    if (!function->size || function->size > FUNCTION_CODE_LIMIT_BYTES)
        return false;
    uint8_t *bytes = arena_allocate(&code->arena, function->size, 1);
    code->address = function->start;
    code->bytes = (struct bytes){bytes, function->size};
    if (module->named.kind == MODULE_KERNEL && catalog->options->kernel_code)
        return read_live_kernel(catalog, code, bytes);
    struct binary *binary = module->binary;
    if (function->recorded_code)
        code->bytes = function->recorded_code->bytes;
    else if (!binary->code ||
             !elf_file_read(binary->code, function->start - module->bias, bytes, function->size))
        return false;
    function_code_add_targets(code, binary, module->bias);
    return true;
}

typedef VECTOR(struct code_target) target_vector;

/* A debug file names no PLT stub, so the names that were recorded for those are kept. */
static void list_targets(const struct function_code *code, const struct code_record *recorded,
                         target_vector *targets)
{
    CLEANUP(id_map_deinit) struct id_map listed = {0};
    VECTOR_EACH (target, &code->targets) {
        vector_push(targets, (struct code_target){target->address, target->name});
        id_map_set(&listed, target->address, 1);
    }
    for (size_t i = 0; recorded && i < recorded->targets.count; i++)
        if (!id_map_get(&listed, recorded->targets.items[i].address))
            vector_push(targets, recorded->targets.items[i]);
}

static void write_function(struct catalog *catalog, struct catalog_module *module,
                           const struct catalog_function *function, struct function_code *code)
{
    AUTO_VECTOR VECTOR(struct code_row) rows = {0};
    size_t level_count = 0;
    VECTOR_EACH (row, &code->rows) {
        level_count += row->level_count + 1;
        if (level_count > LEVEL_LIMIT)
            break;
        const struct inline_level *levels =
            catalog_levels(catalog, module, row->levels, row->level_count, &code->arena);
        vector_push(&rows, (struct code_row){row->size, {levels, row->level_count}});
    }
    AUTO_VECTOR target_vector targets = {0};
    list_targets(code, function->recorded_code, &targets);
    writer_add(catalog->writer, &code_schema,
               &(struct code_record){function->id, code->address, code->bytes, LIST_OF(rows),
                                     LIST_OF(targets)});
}

void write_code(struct catalog *catalog, struct catalog_module *module, struct line_reader *reader)
{
    VECTOR_EACH (function, &module->functions) {
        AUTO_FUNCTION_CODE struct function_code code = {0};
        if (!function->wants_code || !read_code(catalog, module, function, &code))
            continue;
        if (reader)
            function_code_add_rows(&code, reader, module->bias);
        write_function(catalog, module, function, &code);
    }
}
