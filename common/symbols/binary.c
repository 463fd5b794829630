#include "common/symbols/binary.h"

#include "common/base/text.h"
#include "common/symbols/branches.h"
#include "common/symbols/elf_symbols.h"

#define JUMP_LIMIT_BYTES 16

struct binary *binary_create(struct search_places *places, const struct file_request *request)
{
    struct binary *binary = NEW(struct binary);
    *binary = (struct binary){.request = *request, .places = places, .code = request->binary};
    struct file_request search = *request;
    if (!binary->code && request->wanted == WANT_CODE) {
        binary->code = binary->found_code = file_search(places, &search, &binary->log);
    }
    if (binary->code && elf_file_has_dwarf(binary->code)) {
        binary->debug = binary->code;
        return binary;
    }
    search.wanted = WANT_DEBUG;
    if (binary->code) {
        search.binary = binary->code;
        search.build_id = binary->code->build_id;
        search_log_add(&binary->log, binary->code->name, "has no debug information");
    }
    binary->debug = binary->found_debug = file_search(places, &search, &binary->log);
    if (!binary->code && binary->debug && elf_file_has_code(binary->debug))
        binary->code = binary->debug;
    return binary;
}

void binary_forget(struct binary *binary)
{
    symbol_table_deinit(&binary->functions);
    symbol_table_deinit(&binary->slots);
    symbol_table_deinit(&binary->ranges);
    binary->has_symbols = binary->has_ranges = false;
}

void binary_destroy(struct binary *binary)
{
    if (!binary)
        return;
    binary_forget(binary);
    elf_file_destroy(binary->found_code);
    elf_file_destroy(binary->found_debug);
    search_log_deinit(&binary->log);
    free(binary);
}

size_t binary_memory_bytes(const struct binary *binary)
{
    return symbol_table_bytes(&binary->functions) + symbol_table_bytes(&binary->slots) +
           symbol_table_bytes(&binary->ranges);
}

static void credit(struct binary *binary, const char *section, const struct elf_file *file)
{
    if (!binary->names_from)
        binary->names_from = arena_format(&binary->log.arena, "%s of %s", section, file->name);
}

/* Leaves the view open for the caller. */
static bool read_file(struct binary *binary, const struct elf_file *file, enum symbol_kind kind,
                      struct symbol_table *table, struct elf_view *view)
{
    AUTO_ERROR struct error *error = elf_view_init(view, file, ELF_PART_SYMBOLS);
    if (error) {
        search_log_add(&binary->log, file->name, error->message);
        return false;
    }
    elf_symbols_read(file, view, kind, table);
    if (elf_file_section(file, ".symtab"))
        credit(binary, ".symtab", file);
    else if (mini_debug_read(file, kind, table))
        credit(binary, ".gnu_debugdata", file);
    else if (kind == SYMBOLS_OF_CODE && go_functions_read(file, table))
        credit(binary, ".gopclntab", file);
    else if (elf_file_section(file, ".dynsym"))
        credit(binary, ".dynsym", file);
    return true;
}

static void read_symbols(struct binary *binary, enum symbol_kind kind, struct symbol_table *table)
{
    AUTO_ELF_VIEW struct elf_view view = {0};
    if (binary->debug && binary->debug != binary->code)
        read_file(binary, binary->debug, kind, table, &view);
    elf_view_deinit(&view);
    const bool has_code = binary->code && read_file(binary, binary->code, kind, table, &view);
    symbol_table_finish(table);
    if (has_code && kind == SYMBOLS_OF_CODE)
        plt_read(binary->code, &view, table, &binary->slots);
}

static const struct symbol_table *ranges_of(struct binary *binary)
{
    if (!binary->has_ranges && binary->code) {
        frame_ranges_read(binary->code, &binary->ranges);
        symbol_table_finish(&binary->ranges);
    }
    binary->has_ranges = true;
    return &binary->ranges;
}

/* The vdso is stripped, and some of what it exports is only a jump to the function that works. */
static void name_vdso_bodies(struct binary *binary)
{
    AUTO_VECTOR VECTOR(struct symbol) bodies = {0};
    VECTOR_EACH (entry, &binary->functions.symbols) {
        uint8_t code[JUMP_LIMIT_BYTES];
        AUTO_VECTOR branch_vector jumps = {0};
        if (entry->size <= sizeof(code) &&
            elf_file_read(binary->code, entry->start, code, entry->size))
            branches_find(binary->code->arch, (struct bytes){code, entry->size}, entry->start,
                          &jumps);
        VECTOR_EACH (jump, &jumps) {
            const struct symbol *body = symbol_table_at(ranges_of(binary), jump->target);
            if (body && body->start == jump->target &&
                !symbol_table_at(&binary->functions, body->start))
                vector_push(&bodies, (struct symbol){body->start, body->size, entry->name});
        }
    }
    VECTOR_EACH (body, &bodies)
        vector_push(&binary->functions.symbols, *body);
    symbol_table_finish(&binary->functions);
}

struct symbol_table *binary_functions(struct binary *binary)
{
    if (!binary->has_symbols) {
        binary->has_symbols = true;
        binary->functions.keeps_aliases = true;
        read_symbols(binary, SYMBOLS_OF_CODE, &binary->functions);
        if (binary->code && string_equal(binary->request.path, "[vdso]"))
            name_vdso_bodies(binary);
    }
    return &binary->functions;
}

void binary_read_variables(struct binary *binary, struct symbol_table *variables)
{
    read_symbols(binary, SYMBOLS_OF_DATA, variables);
}

const char *binary_slot_name(struct binary *binary, uint64_t address)
{
    binary_functions(binary);
    const struct symbol *slot = symbol_table_at(&binary->slots, address);
    return slot ? slot->name : NULL;
}

bool binary_find_symbol(struct binary *binary, const char *name, uint64_t *address)
{
    uint32_t matches = 0;
    VECTOR_EACH (symbol, &binary_functions(binary)->symbols) {
        if (string_equal(symbol->name, name)) {
            *address = symbol->start;
            matches++;
        }
    }
    return matches == 1;
}

struct symbol_gap {
    uint64_t start, end;
};

static void narrow(struct symbol_gap *gap, uint64_t address, uint64_t edge)
{
    if (edge <= address)
        gap->start = MAX(gap->start, edge);
    else
        gap->end = MIN(gap->end, edge);
}

static void narrow_by_table(struct symbol_gap *gap, uint64_t address,
                            const struct symbol_table *table)
{
    const size_t rank = symbol_table_rank(table, address);
    if (rank) {
        const struct symbol *before = &table->symbols.items[rank - 1];
        narrow(gap, address, before->start);
        narrow(gap, address, before->start + before->size);
    }
    if (rank < table->symbols.count)
        narrow(gap, address, table->symbols.items[rank].start);
}

/* The stretch around the address in which no symbol, unwind entry or section starts or ends. */
static struct symbol_gap gap_around(struct binary *binary, uint64_t address)
{
    struct symbol_gap gap = {0, UINT64_MAX};
    narrow_by_table(&gap, address, &binary->functions);
    narrow_by_table(&gap, address, ranges_of(binary));
    const struct elf_file *file = binary->code ? binary->code : binary->debug;
    for (size_t i = 0; file && i < file->sections.count; i++) {
        const struct elf_section *section = &file->sections.items[i];
        if (section->flags & SHF_EXECINSTR) {
            narrow(&gap, address, section->address);
            narrow(&gap, address, section->address + section->size);
        }
    }
    const struct elf_segment *segment = file ? elf_file_segment_at(file, address) : NULL;
    if (segment) {
        narrow(&gap, address, segment->address);
        narrow(&gap, address, segment->address + segment->memory_size);
    }
    return gap;
}

struct symbol binary_function_at(struct binary *binary, uint64_t address)
{
    const struct symbol *symbol = symbol_table_at(binary_functions(binary), address);
    if (symbol && !(symbol->flags & SYMBOL_UNSIZED))
        return *symbol;
    const struct symbol_gap gap = gap_around(binary, address);
    struct symbol found = symbol && symbol->start == gap.start ? *symbol : (struct symbol){0};
    found.start = gap.start;
    found.size = gap.end == UINT64_MAX ? 0 : gap.end - gap.start;
    return found;
}
