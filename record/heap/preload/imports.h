/*
 * What loaded modules import. Rebinding puts a wrapper in front of a function without exporting its
 * name, and reaches modules that the loader has bound past this library.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

struct rebinding {
    const char *name;
    void *real; /* NULL to leave it alone */
    void *wrapper;
};

bool module_imports(const struct dl_phdr_info *module, const char *name);
/* The loader must have finished with the module. False if it imports none of them. */
bool module_rebind(const struct dl_phdr_info *module, const struct rebinding *all, size_t count);
/* NULL if it has none of that type. */
const ElfW(Phdr) * module_segment(const struct dl_phdr_info *module, uint32_t type);
