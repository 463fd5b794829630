/* Names the frames of a module that has an ELF file. */
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/naming/catalog.h"
#include "common/symbols/demangle.h"
#include "common/symbols/symbol_names.h"

#include <inttypes.h>

static uint32_t add_symbol(struct catalog *catalog, struct catalog_module *module, uint32_t owner,
                           const struct symbol_table *table, const struct symbol *symbol,
                           uint32_t whole)
{
    const uint64_t start = symbol->start + (module->has_offsets ? module->bias : 0);
    const uint32_t known = id_map_get(&module->functions_by_key, start);
    if (known && (!symbol->name || !(module->functions.items[known - 1].flags & FUNCTION_UNNAMED)))
        return known;
    const bool is_stub = symbol->flags & SYMBOL_PLT;
    AUTO_FREE char *name =
        symbol->name
            ? symbol_name(table, symbol)
            : string_format("%s+0x%" PRIx64, path_basename(module->named.path), symbol->start);
    const bool is_spelled_so = !symbol->name || is_stub || string_equal(name, symbol->name);
    return catalog_add_function(
        catalog, module, start,
        (struct function_record){
            .module = owner,
            .name = name,
            .symbol = is_spelled_so || strlen(symbol->name) > FUNCTION_NAME_LIMIT_BYTES
                          ? NULL
                          : symbol->name,
            .start = start,
            .size = symbol->size,
            .flags = (symbol->name ? 0 : FUNCTION_UNNAMED) | (is_stub ? FUNCTION_PLT : 0),
            .part_of = whole ? module->functions.items[whole - 1].id : 0,
        });
}

uint32_t catalog_symbol(struct catalog *catalog, struct catalog_module *module, uint32_t owner,
                        struct symbol_table *table, const struct symbol *symbol)
{
    const struct symbol *origin = symbol_table_whole(table, symbol);
    const uint32_t whole =
        origin != symbol ? add_symbol(catalog, module, owner, table, origin, 0) : 0;
    return add_symbol(catalog, module, owner, table, symbol, whole);
}

static bool has_name(const struct catalog_module *module, const struct catalog_frame *frame)
{
    return frame->function &&
           !(module->functions.items[frame->function - 1].flags & FUNCTION_UNNAMED);
}

void name_binary_frames(struct catalog *catalog, struct catalog_module *module)
{
    struct binary *binary = module->binary;
    AUTO_VECTOR u32_vector named = {0};
    for (; module->named_count < module->frames.count; module->named_count++) {
        struct catalog_frame *frame = &module->frames.items[module->named_count];
        if (has_name(module, frame))
            continue;
        const struct symbol symbol = binary_function_at(binary, frame->address - module->bias);
        /* Only the binary itself has the unwind tables that tell nameless functions apart. */
        if (!symbol.name && (frame->function || !binary->code || !symbol.size))
            continue;
        frame->function =
            catalog_symbol(catalog, module, module->named.id, binary_functions(binary), &symbol);
        vector_push(&named, (uint32_t)module->named_count);
    }
    if (named.count && binary->names_from)
        module->names_from = binary->names_from;
    catalog_write_names(catalog, module, &named);
    catalog_trim(catalog, module);
}
