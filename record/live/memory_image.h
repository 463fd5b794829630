/*
 * Rebuilds an ELF file from what a process has mapped of it, for one that can no longer be opened:
 * a memfd that was closed, a library that was deleted. That gives its build id, code, unwind tables
 * and exported names. Of its writable memory, only the loader's own table is read.
 */
#pragma once

#include "common/symbols/elf_file.h"

struct loaded_file {
    size_t (*read)(uint32_t tid, uint64_t address, void *bytes, size_t size);
    uint32_t tid;
    uint64_t header_address;
};

/* For the caller to destroy. NULL if no 64-bit ELF file is there. */
struct elf_file *memory_image_create(const struct loaded_file *loaded, const char *name);
/* Whether the file has that image's build id; or, without one, its code. */
bool memory_image_matches(const struct elf_file *image, const struct elf_file *file);
