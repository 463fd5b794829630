/*
 * Linkers lay stubs out in many ways, but every stub jumps through a GOT slot, and the slot's
 * relocation says to what.
 */
#include "common/base/text.h"
#include "common/symbols/branches.h"
#include "common/symbols/elf_symbols.h"

#define PLT_LIMIT_BYTES (16 * MIB)
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BTI_C "\x5f\x24\x03\xd5"

static bool names_symbol(uint64_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT ||
           type == R_AARCH64_GLOB_DAT;
}

static bool holds_address(uint64_t type)
{
    return type == R_X86_64_IRELATIVE || type == R_X86_64_RELATIVE || type == R_AARCH64_IRELATIVE;
}

static const char *name_in_table(Elf *elf, size_t table_index, uint64_t number)
{
    Elf_Scn *table = elf_getscn(elf, table_index);
    GElf_Shdr header;
    GElf_Sym entry;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)number, &entry))
        return NULL;
    return elf_strptr(elf, header.sh_link, entry.st_name);
}

static bool is_in(const struct elf_section *section, uint64_t address)
{
    return section && address - section->address < section->size;
}

static void read_slots(const struct elf_file *file, Elf *elf, size_t index,
                       const struct symbol_table *functions, struct symbol_table *slots)
{
    const struct elf_section *got = elf_file_section(file, ".got");
    const struct elf_section *got_plt = elf_file_section(file, ".got.plt");
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(elf, index), &header) || header.sh_type != SHT_RELA)
        return;
    Elf_Data *data = elf_getdata(elf_getscn(elf, index), NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        if (!is_in(got, relocation.r_offset) && !is_in(got_plt, relocation.r_offset))
            continue;
        const uint64_t type = GELF_R_TYPE(relocation.r_info),
                       addend = (uint64_t)relocation.r_addend;
        const struct symbol *local =
            holds_address(type) ? symbol_table_at(functions, addend) : NULL;
        const char *name = local && local->start == addend ? local->name : NULL;
        if (names_symbol(type)) {
            name = name_in_table(elf, header.sh_link, GELF_R_SYM(relocation.r_info));
            name = name && *name ? symbol_table_keep(slots, name, strlen(name)) : NULL;
        }
        if (name)
            vector_push(&slots->symbols, (struct symbol){relocation.r_offset, 1, name});
    }
}

/* A stub may open with a landing pad for indirect branches, and on x86-64 with more. */
static size_t stub_offset(struct bytes code, size_t jump, bool is_x86)
{
    if (!is_x86)
        return jump >= 4 && memcmp(code.data + jump - 4, BTI_C, 4) == 0 ? jump - 4 : jump;
    const size_t aligned = jump & ~(size_t)15;
    return memcmp(code.data + aligned, ENDBR64, 4) == 0 ? aligned : jump & ~(size_t)7;
}

static void read_stubs(const struct elf_file *file, const char *section_name,
                       const struct symbol_table *slots, struct symbol_table *functions)
{
    AUTO_BUFFER struct buffer code = {0};
    if (!elf_file_read_section(file, section_name, PLT_LIMIT_BYTES, &code))
        return;
    const uint64_t address = elf_file_section(file, section_name)->address;
    const bool is_x86 = string_equal(file->arch, "x86_64");
    AUTO_VECTOR branch_vector branches = {0};
    branches_find(file->arch, buffer_bytes(&code), address, &branches);
    size_t end = code.size;
    for (size_t i = branches.count; i-- > 0;) {
        const struct direct_branch *jump = &branches.items[i];
        const struct symbol *slot =
            jump->through_slot ? symbol_table_at(slots, jump->target) : NULL;
        if (!slot)
            continue;
        const size_t start = stub_offset(buffer_bytes(&code), jump->address - address, is_x86);
        vector_push(&functions->symbols,
                    (struct symbol){address + start, MIN(end - start, is_x86 ? 16U : 24U),
                                    slot->name, .flags = SYMBOL_PLT});
        end = start;
    }
}

void plt_read(const struct elf_file *file, const struct elf_view *view,
              struct symbol_table *functions, struct symbol_table *slots)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};
    for (size_t i = 1; i < file->sections.count; i++)
        read_slots(file, view->elf, i, functions, slots);
    symbol_table_finish(slots);
    const size_t before = functions->symbols.count;
    for (size_t i = 0; i < ARRAY_COUNT(sections); i++)
        read_stubs(file, sections[i], slots, functions);
    if (functions->symbols.count > before)
        symbol_table_finish(functions);
}
