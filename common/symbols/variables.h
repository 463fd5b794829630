/* Names the global variables of loaded modules. A zeroed set is empty. For one thread. */
#pragma once

#include "common/symbols/binary.h"

struct variable_names {
    struct search_places places; /* its `paths` may be set */
    struct id_map by_file;
    VECTOR(struct symbol_table) tables;
};

void variable_names_deinit(struct variable_names *names);

/*
 * "name" or "name+0x8", demangled, for the caller to free; or NULL. The address is an ELF virtual
 * one. A file's symbols are read at its first use, and it must outlive the set.
 */
char *variable_names_find(struct variable_names *names, const struct elf_file *file,
                          uint64_t address);
