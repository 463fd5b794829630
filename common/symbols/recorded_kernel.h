/*
 * A kernel as another tool's file describes it, and the search for its symbols. It need not be the
 * one that runs here, and even that one lies at other addresses after each boot.
 */
#pragma once

#include "common/symbols/file_search.h"
#include "common/symbols/symbol_table.h"

struct loaded_module {
    uint64_t start, size;
    const char *name; /* like "[ext4]" */
    struct bytes build_id;
};

/* A zeroed one is unknown. Set the first four, add the rest and finish; then any thread may read.
 */
struct recorded_kernel {
    const char *release; /* or NULL */
    struct bytes build_id;
    const char *reference; /* a symbol of the image, like "_text"; or NULL */
    uint64_t reference_address;

    VECTOR(struct loaded_module) modules;
    VECTOR(struct symbol) programs; /* BPF, and other code that the kernel made */
    struct arena arena;
};

void recorded_kernel_deinit(struct recorded_kernel *kernel);

/* `path` is that of its file, or like "[ext4]". These two copy what they are given. */
void recorded_kernel_add_module(struct recorded_kernel *kernel, const char *path, uint64_t start,
                                uint64_t size, struct bytes build_id);
void recorded_kernel_add_program(struct recorded_kernel *kernel, struct bytes name, uint64_t start,
                                 uint64_t size);
void recorded_kernel_finish(struct recorded_kernel *kernel);

/* Or NULL. */
const struct loaded_module *recorded_kernel_module_at(const struct recorded_kernel *kernel,
                                                      uint64_t address);
/* Whether this machine runs the same build. */
bool recorded_kernel_is_running(const struct recorded_kernel *kernel);
/* For one without a build id: gives it the running kernel's, if that was loaded at the same place.
 */
bool recorded_kernel_take_for_running(struct recorded_kernel *kernel);

/*
 * Fills and finishes an empty table, with the recorded addresses: from this machine's kallsyms,
 * the copy in perf's cache or a vmlinux, but only from the same build. After an error it still has
 * the programs. *origin names the source, for the caller to free.
 */
MUST_CHECK struct error *recorded_kernel_symbols(const struct recorded_kernel *kernel,
                                                 struct search_places *places,
                                                 struct symbol_table *table, char **origin);
