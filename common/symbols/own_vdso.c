#include "common/symbols/own_vdso.h"

#include <sys/auxv.h>

struct error *own_vdso_open(struct elf_file **file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return error_failed("this process was given no vdso to read");
    /* The section headers come last. */
    const size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_from_memory((struct bytes){(const uint8_t *)header, size}, "[vdso]", file);
}
