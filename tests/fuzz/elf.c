/* Input: an ELF file; or a bare section, symbol or piece of code of one. */
#include "common/base/cursor.h"
#include "common/symbols/dialects.h"
#include "common/symbols/elf_symbols.h"
#include "common/symbols/split_file.h"
#include "common/unwind/epilogue.h"
#include "common/unwind/frame_table.h"
#include "record/live/memory_image.h"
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
    struct frame_table *table = frame_table_create(file, HOST_ARCH, (struct debug_finder){0});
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

static void ignore_range(UNUSED void *context, UNUSED uint64_t low, UNUSED uint64_t high)
{
}

static void read_split_parts(struct bytes input)
{
    struct bytes parts[SPLIT_SECTION_COUNT] = {input, input, input, input};
    package_index_find(input, input.size % 4, parts);
    for (uint16_t version = 4; version <= 5; version++)
        split_ranges_of_list(&(struct split_addresses){version, 8, 0, input, input, input}, 0,
                             ignore_range, NULL);
    struct buffer name = {0};
    AUTO_FREE char *symbol = string_copy_bytes(input.data, input.size);
    dialect_demangle(symbol, &name);
    fortran_name_length(symbol);
    buffer_deinit(&name);
}

static struct bytes loaded_bytes;

static size_t read_loaded(UNUSED uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    struct cursor cursor = cursor_over(loaded_bytes);
    cursor_bytes(&cursor, address);
    const struct bytes found = cursor_bytes(&cursor, size);
    if (found.size)
        memcpy(bytes, found.data, found.size);
    return found.size;
}

/* The input stands for a process's memory. */
static void rebuild(struct bytes input)
{
    loaded_bytes = input;
    CLEANUP(elf_file_destroyp)
    struct elf_file *file = memory_image_create(&(struct loaded_file){read_loaded}, "memory");
    if (file)
        read_symbols(file);
}

static void read_code(struct bytes code)
{
    CLEANUP(interner_deinit) struct interner store = {0};
    uint64_t size = 0;
    epilogue_rule(&arch_x86_64, code, code.size / 2, &store);
    epilogue_rule(&arch_aarch64, code, code.size / 2, &store);
    prologue_frame_bytes(code, &size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes image = {data, size};
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    if (fuzz_succeeded(elf_file_from_memory(image, "input", &file))) {
        read_symbols(file);
        apply_rules(file);
        struct split_file *split = NULL;
        fuzz_succeeded(split_file_create(file, &split));
        split_file_destroy(split);
        rebuild(image);
        return 0;
    }
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    read_split_parts(image);
    read_code(image);
    frame_ranges_parse(image, 0x1000, size % 2, &table);
    go_functions_parse(image, 0x1000, &table);
    symbol_table_finish(&table);
    return 0;
}
