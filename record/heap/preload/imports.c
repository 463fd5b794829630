#include "record/heap/preload/imports.h"

#include "record/heap/preload/state.h"

#include <string.h>
#include <sys/mman.h>

const ElfW(Phdr) * module_segment(const struct dl_phdr_info *module, uint32_t type)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == type)
            return &module->dlpi_phdr[i];
    return NULL;
}

/* 0 if there is no such entry. */
static uintptr_t dynamic_value(const struct dl_phdr_info *module, long tag)
{
    const ElfW(Phdr) *segment = module_segment(module, PT_DYNAMIC);
    if (!segment)
        return 0;
    const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(module->dlpi_addr + segment->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has made most of these absolute, but not the vDSO's. */
static const void *dynamic_table(const struct dl_phdr_info *module, long tag)
{
    const uintptr_t value = dynamic_value(module, tag);
    return (const void *)(value && value < module->dlpi_addr ? module->dlpi_addr + value : value);
}

/* The second word of either kind of hash table is a count of symbols that takes in the imports. */
bool module_imports(const struct dl_phdr_info *module, const char *name)
{
    const uint32_t *hash = dynamic_table(module, DT_HASH) ?: dynamic_table(module, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    for (size_t i = 1; hash && symbols && names && i < hash[1]; i++)
        if (symbols[i].st_shndx == SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return true;
    return false;
}

static bool is_in_data(const struct dl_phdr_info *module, uintptr_t offset)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
            return segment->p_flags & PF_W;
    }
    return false;
}

/* The loader has sealed the pages of PT_GNU_RELRO, but for a last one that it only begins. */
static void overwrite(const struct dl_phdr_info *module, void **place, void *value)
{
    const uintptr_t page_bytes = system_page_bytes(), page = (uintptr_t)place & -page_bytes;
    const ElfW(Phdr) *sealed = module_segment(module, PT_GNU_RELRO);
    const uintptr_t start = sealed ? module->dlpi_addr + sealed->p_vaddr : 0;
    const bool is_sealed =
        sealed && page >= (start & -page_bytes) && page < ((start + sealed->p_memsz) & -page_bytes);
    if (is_sealed && SYSTEM_CALL(mprotect, page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return;
    STORE(*place, value);
    if (is_sealed)
        SYSTEM_CALL(mprotect, page, page_bytes, PROT_READ);
}

/* A place for calls may be bound lazily. Any other must still hold what the loader put there. */
static bool rebind_table(const struct dl_phdr_info *module, bool of_calls,
                         const struct rebinding *all, size_t count)
{
    const ElfW(Rela) *table = dynamic_table(module, of_calls ? DT_JMPREL : DT_RELA);
    const size_t bytes = dynamic_value(module, of_calls ? DT_PLTRELSZ : DT_RELASZ);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    bool found = false;
    for (size_t i = 0; table && symbols && names && i < bytes / sizeof(*table); i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        void **place = (void **)(module->dlpi_addr + table[i].r_offset);
        if (symbol == symbols || symbol->st_shndx != SHN_UNDEF)
            continue;
        for (const struct rebinding *one = all; one < all + count; one++) {
            if (!one->real || strcmp(names + symbol->st_name, one->name) != 0 ||
                !is_in_data(module, table[i].r_offset))
                continue;
            found = true;
            if (of_calls ? *place != one->wrapper : *place == one->real)
                overwrite(module, place, one->wrapper);
        }
    }
    return found;
}

bool module_rebind(const struct dl_phdr_info *module, const struct rebinding *all, size_t count)
{
    const bool calls = rebind_table(module, true, all, count);
    return rebind_table(module, false, all, count) || calls;
}
