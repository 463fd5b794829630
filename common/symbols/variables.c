#include "common/symbols/variables.h"

#include "common/symbols/demangle.h"

#include <inttypes.h>

void variable_names_deinit(struct variable_names *names)
{
    VECTOR_EACH (table, &names->tables)
        symbol_table_deinit(table);
    vector_deinit(&names->tables);
    id_map_deinit(&names->by_file);
    search_places_deinit(&names->places);
}

static const struct symbol_table *table_of(struct variable_names *names,
                                           const struct elf_file *file)
{
    const uint32_t fresh = (uint32_t)names->tables.count + 1;
    const uint32_t number = id_map_intern(&names->by_file, (uintptr_t)file, fresh);
    if (number == fresh) {
        const struct file_request request = {
            .path = file->name, .binary = file, .access = OWN_FILES};
        CLEANUP(binary_destroyp) struct binary *binary = binary_create(&names->places, &request);
        binary_read_variables(binary, vector_add(&names->tables));
    }
    return &names->tables.items[number - 1];
}

char *variable_names_find(struct variable_names *names, const struct elf_file *file,
                          uint64_t address)
{
    const struct symbol *symbol = symbol_table_at(table_of(names, file), address);
    if (!symbol)
        return NULL;
    AUTO_FREE char *offset = string_format("+0x%" PRIx64, address - symbol->start);
    return demangle_with_ending(symbol->name, address == symbol->start ? "" : offset);
}
