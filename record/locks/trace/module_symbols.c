#include "record/locks/trace/module_symbols.h"

#include "common/base/text.h"
#include "common/unwind/arch.h"
#include "record/locks/trace/condition_layout.h"

#define MEMORY_LIMIT_BYTES (32 * MIB)
#define UID_NOBODY 65534

struct binary *binary_of_target_file(struct search_places *places, const struct elf_file *file)
{
    static const string_vector no_paths = {0};
    places->paths = &no_paths;
    return binary_create(places, &(struct file_request){.path = file->name,
                                                        .build_id = file->build_id,
                                                        .binary = file,
                                                        .access = {-1, UID_NOBODY}});
}

static void forget_all(struct module_symbols *symbols)
{
    VECTOR_EACH (module, &symbols->known) {
        binary_destroy(module->binary);
        symbol_table_deinit(&module->variables);
    }
    symbols->known.count = symbols->held_bytes = 0;
}

void module_symbols_deinit(struct module_symbols *symbols)
{
    forget_all(symbols);
    vector_deinit(&symbols->known);
    search_places_deinit(&symbols->places);
}

static struct known_module *module_of(struct module_symbols *symbols, uint32_t id)
{
    if (id < symbols->known.count && symbols->known.items[id].binary)
        return &symbols->known.items[id];
    const struct elf_file *file = tracker_module_file(symbols->tracker, id);
    if (!file)
        return NULL;
    if (symbols->held_bytes > MEMORY_LIMIT_BYTES)
        forget_all(symbols);
    vector_resize(&symbols->known, MAX(symbols->known.count, (size_t)id + 1));
    struct known_module *module = &symbols->known.items[id];
    module->binary = binary_of_target_file(&symbols->places, file);
    symbols->held_bytes += symbol_table_bytes(binary_functions(module->binary));
    return module;
}

const char *module_symbols_function(struct module_symbols *symbols, struct code_place place)
{
    const struct known_module *module = module_of(symbols, place.module);
    const struct symbol *symbol =
        module ? symbol_table_at(binary_functions(module->binary), place.address) : NULL;
    return symbol ? symbol->name : NULL;
}

struct binary *module_symbols_binary(struct module_symbols *symbols, uint32_t id)
{
    const struct known_module *module = module_of(symbols, id);
    return module ? module->binary : NULL;
}

/* A caller's frame has the address of its call's last byte. */
static bool read_call(const struct binary *binary, uint64_t address,
                      uint8_t code[CALL_WINDOW_BYTES])
{
    return elf_file_read(binary->code, address + 1 - CALL_WINDOW_BYTES, code, CALL_WINDOW_BYTES);
}

const struct symbol *binary_direct_callee(struct binary *binary, uint64_t address)
{
    uint8_t code[CALL_WINDOW_BYTES];
    if (!read_call(binary, address, code))
        return NULL;
    const struct call_instruction call = HOST_ARCH->decode_call(code);
    const uint64_t target = address + 1 + (uint64_t)call.displacement;
    return call.direct ? symbol_table_at(binary_functions(binary), target) : NULL;
}

const char *module_symbols_callee(struct module_symbols *symbols, struct code_place place)
{
    struct binary *binary = module_symbols_binary(symbols, place.module);
    const struct symbol *called = binary ? binary_direct_callee(binary, place.address) : NULL;
    if (called)
        return called->name;
    /* call *SLOT(%rip), as Rust and -fno-plt have it. */
    uint8_t code[CALL_WINDOW_BYTES];
    if (!binary || !string_equal(binary->code->arch, "x86_64") ||
        !read_call(binary, place.address, code) || code[2] != 0xff || code[3] != 0x15)
        return NULL;
    int32_t displacement;
    memcpy(&displacement, code + 4, sizeof(displacement));
    return binary_slot_name(binary, place.address + 1 + (uint64_t)(int64_t)displacement);
}

const struct symbol *module_symbols_variable(struct module_symbols *symbols,
                                             struct code_place place)
{
    struct known_module *module = module_of(symbols, place.module);
    if (module && !module->has_variables) {
        module->has_variables = true;
        binary_read_variables(module->binary, &module->variables);
        symbols->held_bytes += symbol_table_bytes(&module->variables);
    }
    return module ? symbol_table_at(&module->variables, place.address) : NULL;
}

uint32_t module_symbols_condition_words_offset(struct module_symbols *symbols, uint32_t id)
{
    struct known_module *module = module_of(symbols, id);
    if (module && !module->has_condition_layout) {
        module->has_condition_layout = true;
        module->condition_words_offset = condition_words_offset(module->binary);
    }
    return module ? module->condition_words_offset : 0;
}
