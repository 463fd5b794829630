/* One ELF file's call frame information, from .eh_frame and .debug_frame. */
#pragma once

#include "common/base/interner.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/symbol_table.h"
#include "common/unwind/rule.h"

struct frame_table;

/* Gives the file's separate debug file, which the table takes over; or NULL. It may be zeroed. */
struct debug_finder {
    struct elf_file *(*find)(void *context, uint32_t module);
    void *context;
    uint32_t module;
    bool waits; /* for that file's table, however large */
};

/* The file must outlive it. A file without usable information gives an empty table. */
struct frame_table *frame_table_create(const struct elf_file *file, const struct arch *arch,
                                       struct debug_finder finder);
void frame_table_destroy(struct frame_table *table);
/* Returns once it can answer. */
void frame_table_wait(struct frame_table *table);

/*
 * The rule at an ELF virtual address. It lives in `store`, so it outlasts the table. NULL means
 * "ask again later": a large table that has no index is read on a thread of its own.
 */
const struct unwind_rule *frame_table_rule(struct frame_table *table, uint64_t address,
                                           struct interner *store);

/* The extent of the function in .eh_frame that holds the address; or zeros. */
struct symbol frame_table_function(struct frame_table *table, uint64_t address);

/* Roughly what it holds in memory. It grows with use. */
size_t frame_table_bytes(const struct frame_table *table);
