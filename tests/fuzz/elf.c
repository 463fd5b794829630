/* Input: an ELF file; or the bare .eh_frame or .gopclntab of one. */
#include "common/symbols/elf_symbols.h"
#include "common/unwind/frame_table.h"
#include "tests/fuzz/support/fuzz.h"

#define RULE_LIMIT 16

/* AddressSanitizer's allocator knows nothing of library_memory_ration(). This stands in for it. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=64";
}

static void read_symbols(const struct elf_file *file)
{
    AUTO_ELF_VIEW struct elf_view view = {0};
    AUTO_SYMBOL_TABLE struct symbol_table functions = {0}, slots = {0};
    if (!fuzz_succeeded(elf_view_init(&view, file, ELF_PART_SYMBOLS)))
        return;
    elf_symbols_read(file, &view, SYMBOLS_OF_CODE, &functions);
    go_functions_read(file, &functions);
    symbol_table_finish(&functions);
    plt_read(file, &view, &functions, &slots);
    VECTOR_EACH (symbol, &functions.symbols)
        symbol_table_whole(&functions, symbol);
}

static void apply_rules(const struct elf_file *file)
{
    static const uint8_t memory[256];
    AUTO_SYMBOL_TABLE struct symbol_table ranges = {0};
    CLEANUP(interner_deinit) struct interner store = {0};
    frame_ranges_read(file, &ranges);
    struct frame_table *table = frame_table_create(file, HOST_ARCH);
    for (size_t i = 0; i < MIN(ranges.symbols.count, RULE_LIMIT); i++) {
        const struct symbol *range = &ranges.symbols.items[i];
        const struct unwind_rule *rule =
            frame_table_rule(table, range->start + range->size / 2, &store);
        if (rule && rule->kind == RULE_DESCRIBED)
            rule_apply(rule, HOST_ARCH, &(struct stack_copy){0, {memory, sizeof(memory)}},
                       &(struct registers){0});
    }
    frame_table_destroy(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes image = {data, size};
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    if (fuzz_succeeded(elf_file_from_memory(image, "input", &file))) {
        read_symbols(file);
        apply_rules(file);
        return 0;
    }
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    frame_ranges_parse(image, 0x1000, size % 2, &table);
    go_functions_parse(image, 0x1000, &table);
    symbol_table_finish(&table);
    return 0;
}
