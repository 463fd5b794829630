/* What the running kernel tells of its own code. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/symbols/symbol_table.h"

/* These append the build id, or nothing if there is none. `module` is like "ext4". */
void kernel_build_id(struct buffer *build_id);
void kernel_module_build_id(const char *module, struct buffer *build_id);

/*
 * Fills and finishes an empty table; a symbol's group is its module, like "[ext4]" or "[bpf]".
 * The kernel is slow to print the list, so reading stops once it has covered the given addresses.
 */
MUST_CHECK struct error *kallsyms_read(uint64_t lowest, uint64_t highest,
                                       struct symbol_table *table);
/* Adds the text's whole lines to the table, and returns their length. Then finish with the next. */
size_t kallsyms_parse(struct bytes text, struct symbol_table *table);
void kallsyms_finish(struct symbol_table *table);

/* Live code, with the kernel's run-time patches, from /proc/kcore. */
MUST_CHECK struct error *kernel_code_read(uint64_t address, void *bytes, size_t size);
