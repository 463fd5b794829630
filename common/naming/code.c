/* Chooses whose machine code is worth its room in the file, and writes it. */
#include "common/naming/catalog.h"
#include "common/symbols/kernel.h"

#include <sys/utsname.h>

#define DEFAULT_BUDGET_BYTES (48 * KIB)
/* Without a budget of the user's, a function needs one sample in this many. */
#define WORTHWHILE_SHARE 1000
/* Code with its lines and targets, compressed, takes less than this. */
#define STORED_BYTES_PER_BYTE 2
/* With more, a record could pass the format's limit. */
#define LEVEL_LIMIT 500000
#define TARGET_LIMIT_BYTES (2 * MIB)

static bool has_code_source(const struct catalog *catalog, const struct catalog_module *module)
{
    if (module->named.kind == MODULE_KERNEL)
        return catalog->options->kernel_code;
    return module->dumped || (module->binary && module->binary->code);
}

static int compare_heat(const void *left, const void *right)
{
    const struct catalog_function *a = *(void *const *)left, *b = *(void *const *)right;
    return a->leaves != b->leaves ? COMPARE(b->leaves, a->leaves) : COMPARE(a->id, b->id);
}

typedef VECTOR(void *) function_vector;

/* Hottest first. Returns their samples. */
static uint64_t list_candidates(const struct catalog *catalog, function_vector *candidates)
{
    uint64_t total_leaves = 0;
    VECTOR_EACH (module, &catalog->modules) {
        if (!has_code_source(catalog, *module))
            continue;
        VECTOR_EACH (function, &(*module)->functions) {
            total_leaves += function->leaves;
            if ((function->leaves || catalog->options->embed == EMBED_ALL) &&
                function->size <= FUNCTION_CODE_LIMIT_BYTES)
                vector_push(candidates, function);
        }
    }
    vector_sort(candidates, compare_heat);
    return total_leaves;
}

bool choose_code(struct catalog *catalog, uint64_t room_bytes)
{
    const struct naming_options *options = catalog->options;
    if (options->embed < EMBED_CODE)
        return true;
    AUTO_VECTOR function_vector candidates = {0};
    const uint64_t total_leaves = list_candidates(catalog, &candidates);
    const bool is_default = options->embed == EMBED_CODE && !options->code_budget_bytes;
    const uint64_t least_leaves = is_default ? total_leaves / WORTHWHILE_SHARE : 0;
    uint64_t budget_bytes = is_default                    ? DEFAULT_BUDGET_BYTES
                            : options->embed == EMBED_ALL ? UINT64_MAX
                                                          : options->code_budget_bytes;
    bool has_room = true;
    for (size_t i = 0; i < candidates.count; i++) {
        struct catalog_function *function = candidates.items[i];
        /* The hottest is what people look at first, so it goes in besides the budget. */
        if (i && (function->size > budget_bytes || function->leaves < least_leaves))
            continue;
        const uint64_t stored_bytes = function->size * STORED_BYTES_PER_BYTE;
        function->wants_code = stored_bytes <= room_bytes;
        has_room &= function->wants_code;
        room_bytes -= function->wants_code ? stored_bytes : 0;
        budget_bytes -= i ? function->size : 0;
    }
    return has_room;
}

void choose_other_parts(struct catalog *catalog, struct catalog_module *module)
{
    if (!module->binary || module->named.kind == MODULE_KERNEL)
        return;
    CLEANUP(id_map_deinit) struct id_map wanted = {0}; /* by the start of the whole */
    struct symbol_table *table = NULL;
    VECTOR_EACH (function, &module->functions) {
        if (!function->wants_code)
            continue;
        table = binary_functions(module->binary);
        const struct symbol *symbol = symbol_table_at(table, function->start - module->bias);
        if (symbol)
            id_map_set(&wanted, symbol_table_whole(table, symbol)->start, 1);
    }
    for (size_t i = 0; wanted.count && i < table->symbols.count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        if ((symbol->flags & SYMBOL_UNSIZED) ||
            !id_map_get(&wanted, symbol_table_whole(table, symbol)->start))
            continue;
        const uint32_t number = catalog_symbol(catalog, module, module->named.id, table, symbol);
        module->functions.items[number - 1].wants_code = true;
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
    size_t size = 0;
    VECTOR_EACH (target, &code->targets) {
        size += sizeof(*target) + strlen(target->name);
        if (size > TARGET_LIMIT_BYTES)
            return;
        vector_push(targets, (struct code_target){target->address, target->name});
        id_map_set(&listed, target->address, 1);
    }
    for (size_t i = 0; recorded && i < recorded->targets.count; i++)
        if (!id_map_get(&listed, recorded->targets.items[i].address))
            vector_push(targets, recorded->targets.items[i]);
}

void catalog_write_code(struct catalog *catalog, struct catalog_module *module,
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
        catalog_write_code(catalog, module, function, &code);
    }
}
