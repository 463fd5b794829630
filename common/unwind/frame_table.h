/* One ELF file's call frame information, from .eh_frame and .debug_frame. */
#pragma once

#include "common/base/interner.h"
#include "common/symbols/elf_file.h"
#include "common/unwind/rule.h"

struct frame_table;

/* The file must outlive it. A file without usable information gives an empty table. */
struct frame_table *frame_table_create(const struct elf_file *file, const struct arch *arch);
void frame_table_destroy(struct frame_table *table);
/* Returns once it can answer. */
void frame_table_wait(struct frame_table *table);

/*
 * The rule at an ELF virtual address. It lives in `store`, so it outlasts the table. NULL means
 * "ask again later": a large table that has no index is read on a thread of its own.
 */
const struct unwind_rule *frame_table_rule(struct frame_table *table, uint64_t address,
                                           struct interner *store);

/* Roughly what it holds in memory. It grows with use. */
size_t frame_table_bytes(const struct frame_table *table);
