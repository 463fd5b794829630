#include "common/code/symbol_code.h"

#include "common/code/origins.h"

static void add_span(struct symbol_code *code, uint32_t size, struct origin origin)
{
    const struct code_span *last = code->spans.count ? vector_last(&code->spans) : NULL;
    const uint64_t address = last ? last->address + last->size : code->machine.address;
    vector_push(&code->spans, (struct code_span){address, size, origin});
}

static void load_recorded(struct symbol_code *code, struct listing *listing,
                          const struct listing_symbol *symbol)
{
    const struct profile *profile = listing->profile;
    const struct code_record *record = symbol->part->code;
    code->machine.address = record->address;
    code->machine.bytes = record->bytes;
    VECTOR_EACH (target, &record->targets)
        vector_push(&code->targets, *target);

    AUTO_VECTOR level_vector levels = {0};
    VECTOR_EACH (row, &record->rows) {
        levels.count = 0;
        VECTOR_EACH (level, &row->levels) {
            const uint32_t function = level->function ? level->function : symbol->function;
            vector_push(&levels, (struct named_level){
                                     profile->functions.items[function].name,
                                     listing_add_file(listing, &profile->files.items[level->file]),
                                     level->line});
        }
        add_span(code, row->size, listing_add_origin(listing, &levels));
    }
}

static void copy_local(struct symbol_code *code, struct listing *listing, const char *host,
                       const struct function_code *local)
{
    code->machine.address = local->address;
    code->machine.bytes = (struct bytes){
        arena_copy(&listing->arena, local->bytes.data, local->bytes.size), local->bytes.size};
    VECTOR_EACH (target, &local->targets)
        vector_push(
            &code->targets,
            (struct code_target){target->address, arena_string(&listing->arena, target->name)});

    AUTO_VECTOR level_vector levels = {0};
    VECTOR_EACH (row, &local->rows) {
        levels.count = 0;
        for (size_t i = 0; i < row->level_count; i++) {
            const struct source_level *level = &row->levels[i];
            const bool inlined = i + 1 < row->level_count && level->function.name;
            vector_push(&levels,
                        (struct named_level){inlined ? level->function.name : host,
                                             listing_add_path(listing, level->file), level->line});
        }
        add_span(code, row->size, listing_add_origin(listing, &levels));
    }
}

static struct error *load_local(struct symbol_code *code, struct listing *listing,
                                const struct listing_symbol *symbol)
{
    const struct profile *profile = listing->profile;
    const struct module *module = &profile->modules.items[symbol->module];
    const char *name = profile->functions.items[symbol->function].name;
    const bool in_kernel = module->kind == MODULE_KERNEL;
    const struct local_code_request request = {
        .path = module->path,
        .build_id = module->build_id,
        .symbol_paths = &profile->options->symbol_paths,
        .kernel_release = in_kernel ? profile->inputs.items[0].header->kernel : NULL,
        .symbol = *symbol->part->symbol ? symbol->part->symbol : name,
        .start = symbol->part->start,
        .size = symbol->part->size,
    };
    AUTO_FUNCTION_CODE struct function_code local = {0};
    struct error *error = function_code_find(&listing->binaries, &request, &local);
    if (!error) {
        copy_local(code, listing, name, &local);
        return NULL;
    }
    error = error_prefix(error, "it is not in the recording");
    if (in_kernel)
        return error_remedy(
            error,
            "Give the matching vmlinux with --symbols PATH, or record as root with --kernel-code");
    return error_remedy(error, "Give the binary with --symbols PATH, or record with --embed all or "
                               "a larger --code-budget");
}

static int compare_targets(const void *left, const void *right)
{
    const struct code_target *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

struct error *symbol_code_load(struct symbol_code *code, struct listing *listing,
                               const struct listing_symbol *symbol)
{
    const struct module *module = &listing->profile->modules.items[symbol->module];
    *code = (struct symbol_code){.machine.architecture = architecture_find(module->arch)};
    if (listing->profile->functions.items[listing->function].language == LANGUAGE_JAVA)
        return error_no_data("a JVM's compiled code is not recorded. 'kannotate source' shows the "
                             "method's lines");
    if (module->kind == MODULE_SYMBOLIC)
        return error_no_data("the input has only its name and lines, and no addresses. "
                             "'kannotate source' shows those; for a pprof profile of native code, "
                             "give the program with --symbols PROGRAM");
    if (!*module->arch)
        return error_no_data("the input does not say which architecture it ran on. Give the "
                             "program with --symbols PROGRAM");
    if (!code->machine.architecture)
        return error_no_data("its architecture, '%s', is not supported", module->arch);
    if (module->kind == MODULE_JIT &&
        !(symbol->part && symbol->part->code && symbol->part->code->bytes.size))
        return error_no_data("generated code is recorded only from a jitdump file, as node writes "
                             "with --perf-prof; and all of it only with --embed all");
    if (!symbol->part)
        return error_no_data(
            "its bounds are unknown. Give the binary or its debug file with --symbols PATH");
    if (symbol->part->code && symbol->part->code->bytes.size)
        load_recorded(code, listing, symbol);
    else
        TRY(load_local(code, listing, symbol));
    vector_sort(&code->targets, compare_targets);
    return NULL;
}

void symbol_code_deinit(struct symbol_code *code)
{
    vector_deinit(&code->spans);
    vector_deinit(&code->targets);
}

static int compare_address_to_span(const void *key, const void *item)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct code_span *span = item;
    return address < span->address ? -1 : address - span->address >= span->size;
}

const struct code_span *symbol_code_span(const struct symbol_code *code, uint64_t address)
{
    if (!code->spans.count)
        return NULL;
    return bsearch(&address, code->spans.items, code->spans.count, sizeof(*code->spans.items),
                   compare_address_to_span);
}

const char *symbol_code_target(const struct symbol_code *code, uint64_t address)
{
    if (!code->targets.count)
        return NULL;
    const struct code_target *target =
        bsearch(&(struct code_target){address}, code->targets.items, code->targets.count,
                sizeof(*target), compare_targets);
    return target && *target->name ? target->name : NULL;
}
