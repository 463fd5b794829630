#include "record/runtime/preload/system.h"

#include "record/runtime/preload/channel.h"

#include <elf.h>
#include <string.h>

#ifdef __x86_64__
#define VDSO_CLOCK "__vdso_clock_gettime"
#else
#define VDSO_CLOCK "__kernel_clock_gettime"
#endif

typedef int clock_reader(clockid_t clock, struct timespec *now);

static int read_clock_slowly(clockid_t clock, struct timespec *now)
{
    return (int)SYSTEM_CALL(clock_gettime, clock, (long)now);
}

static clock_reader *read_clock = read_clock_slowly;

/* The kernel maps the whole file of the vDSO, section headers and all. */
static const char *find_in_vdso(const char *image, const char *name)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_DYNSYM)
            continue;
        const Elf64_Sym *symbols = (const Elf64_Sym *)(image + table->sh_offset);
        const char *names = image + sections[table->sh_link].sh_offset;
        for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++) {
            if (symbols[i].st_shndx >= header->e_shnum ||
                strcmp(names + symbols[i].st_name, name) != 0)
                continue;
            const Elf64_Shdr *code = &sections[symbols[i].st_shndx];
            return image + code->sh_offset + (symbols[i].st_value - code->sh_addr);
        }
    }
    return NULL;
}

/*
 * getauxval() under the name that is glibc's alone. On aarch64 libgcc calls it too, which would
 * keep the library from loading under musl, so preload.mk has the linker send that call here.
 */
unsigned long real_getauxval(unsigned long type) __asm__("__real___getauxval")
    __attribute__((weak));

unsigned long auxiliary_value(unsigned long type)
{
    return real_getauxval ? real_getauxval(type) : 0;
}

void system_find_clock(void)
{
    const char *image = (const char *)auxiliary_value(AT_SYSINFO_EHDR);
    const char *function = image ? find_in_vdso(image, VDSO_CLOCK) : NULL;
    if (function)
        read_clock = (clock_reader *)function;
}

uint64_t system_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    read_clock(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

size_t system_page_bytes(void)
{
    return auxiliary_value(AT_PAGESZ) ?: LARGEST_PAGE_BYTES;
}
