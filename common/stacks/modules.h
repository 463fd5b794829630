/*
 * The recording's modules: one for each build of each file that was mapped, one for the kernel and
 * the vdso, and one for each process's generated code. It tells the writer and the namer of them.
 */
#pragma once

#include "common/base/interner.h"
#include "common/stacks/address_map.h"
#include "common/stacks/roots.h"
#include "common/stacks/tracker.h"

#include <time.h>

struct tracked_module {
    enum module_kind kind;
    struct elf_file *file; /* or NULL */
    bool is_go;
    uint64_t inode; /* of that file, and when it was last written */
    struct timespec written_at;
};

struct modules {
    struct writer *writer;
    struct namer *namer;
    VECTOR(struct tracked_module) all; /* id N is at index N - 1 */
    struct interner keys;              /* of the several ways to recognise a file */
    struct id_map by_key;
    struct roots roots;
    uint32_t kernel, unknown, vdso;
};

/* Fill in the writer and the namer, and leave the rest zero. */
void modules_deinit(struct modules *modules);

static inline const struct tracked_module *modules_get(const struct modules *modules, uint32_t id)
{
    return &modules->all.items[id - 1];
}

/* These return a module's id, and add the module if it is new. */
uint32_t modules_kernel(struct modules *modules);
uint32_t modules_unknown(struct modules *modules);
/* Or GENERATED_CODE. */
uint32_t modules_of_mapping(struct modules *modules, const struct mapping_event *mapping);
/* A file in our own mount namespace. */
uint32_t modules_of_path(struct modules *modules, const char *path);
/* Always a new one. `tid` is a thread of the process that may still be alive. */
uint32_t modules_add_generated(struct modules *modules, uint32_t pid, uint32_t tid);
