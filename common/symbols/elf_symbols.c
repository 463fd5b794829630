#include "common/symbols/elf_symbols.h"

#include "common/base/text.h"
#include "common/symbols/dialects.h"

#define VERSION_HIDDEN 0x8000

struct symbol_reader {
    const struct elf_file *file;
    enum symbol_kind kind;
    struct symbol_table *table;
    const char *strings;
    size_t string_bytes;
    Elf_Data *versions; /* of .dynsym; or NULL */
    uint32_t group;     /* from the last STT_FILE symbol */
};

static Elf_Data *section_data(Elf *elf, size_t index)
{
    Elf_Data *data = elf_getdata(elf_getscn(elf, index), NULL);
    return data && data->d_buf ? data : NULL;
}

static bool is_of_kind(const struct symbol_reader *reader, const GElf_Sym *entry, const char *name)
{
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx >= reader->file->sections.count || !*name)
        return false;
    const uint32_t type = GELF_ST_TYPE(entry->st_info);
    const struct elf_section *section = &reader->file->sections.items[entry->st_shndx];
    if (entry->st_value - section->address >= section->size)
        return false;
    if (reader->kind == SYMBOLS_OF_DATA)
        return type == STT_OBJECT && entry->st_size;
    /* "$x" and "$d" are Arm's marks of code and data. */
    if (type == STT_NOTYPE)
        return (section->flags & SHF_EXECINSTR) && name[0] != '$' && name[0] != '.';
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool is_old_version(const struct symbol_reader *reader, int index, const char *name)
{
    GElf_Versym version = 0;
    if (reader->versions && gelf_getversym(reader->versions, index, &version))
        return version & VERSION_HIDDEN;
    const char *at = strchr(name, '@');
    return at && at[1] != '@';
}

/* mold names its stubs itself. */
static void recognise_stub(struct symbol_table *table, struct symbol *symbol)
{
    const char *ending = strrchr(symbol->name, '$');
    if (ending && (string_equal(ending, "$plt") || string_equal(ending, "$pltgot"))) {
        symbol->name = symbol_table_keep(table, symbol->name, (size_t)(ending - symbol->name));
        symbol->flags |= SYMBOL_PLT;
    }
}

static void add_symbol(struct symbol_reader *reader, const GElf_Sym *entry, int index)
{
    const char *name = reader->strings + MIN(entry->st_name, reader->string_bytes);
    const bool is_file = GELF_ST_TYPE(entry->st_info) == STT_FILE;
    reader->table->has_fortran |= symbol_betrays_fortran(name, is_file);
    if (is_file) {
        vector_push(&reader->table->groups, name);
        reader->group = *name ? (uint32_t)reader->table->groups.count : 0;
    }
    if (!is_of_kind(reader, entry, name))
        return;
    const struct elf_section *section = &reader->file->sections.items[entry->st_shndx];
    const uint32_t binding = GELF_ST_BIND(entry->st_info);
    const uint64_t rest_of_section = section->address + section->size - entry->st_value;
    vector_push(&reader->table->symbols,
                (struct symbol){
                    .start = entry->st_value,
                    .size = entry->st_size ? MIN(entry->st_size, rest_of_section) : rest_of_section,
                    .name = name,
                    .group = binding == STB_LOCAL ? reader->group : 0,
                    .flags = (binding == STB_WEAK ? SYMBOL_WEAK : 0) |
                             (binding == STB_LOCAL ? SYMBOL_LOCAL : 0) |
                             (is_old_version(reader, index, name) ? SYMBOL_OLD_VERSION : 0) |
                             (entry->st_size ? 0 : SYMBOL_UNSIZED),
                });
    recognise_stub(reader->table, vector_last(&reader->table->symbols));
}

static size_t find_section(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 1; i < file->sections.count; i++)
        if (file->sections.items[i].type == type)
            return i;
    return 0;
}

static void read_table(struct symbol_reader reader, Elf *elf, uint32_t type)
{
    const size_t index = find_section(reader.file, type);
    GElf_Shdr header;
    if (!index || !gelf_getshdr(elf_getscn(elf, index), &header))
        return;
    Elf_Data *entries = section_data(elf, index), *strings = section_data(elf, header.sh_link);
    if (!entries || !strings)
        return;
    reader.strings = symbol_table_keep(reader.table, strings->d_buf, strings->d_size);
    reader.string_bytes = strings->d_size;
    if (type == SHT_DYNSYM)
        reader.versions = section_data(elf, find_section(reader.file, SHT_GNU_versym));
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(entries, i, &entry); i++)
        add_symbol(&reader, &entry, i);
}

void elf_symbols_read(const struct elf_file *file, const struct elf_view *view,
                      enum symbol_kind kind, struct symbol_table *table)
{
    const struct symbol_reader reader = {.file = file, .kind = kind, .table = table};
    read_table(reader, view->elf, SHT_SYMTAB);
    read_table(reader, view->elf, SHT_DYNSYM);
}
