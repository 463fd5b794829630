/* The places in an ELF file that name or bound its code. Each adds to an unfinished table. */
#pragma once

#include "common/symbols/elf_file.h"
#include "common/symbols/symbol_table.h"

enum symbol_kind {
    SYMBOLS_OF_CODE,
    SYMBOLS_OF_DATA,
};

/* From .symtab and .dynsym. The view has ELF_PART_SYMBOLS. */
void elf_symbols_read(const struct elf_file *file, const struct elf_view *view,
                      enum symbol_kind kind, struct symbol_table *table);
/* From MiniDebugInfo, the xz-compressed symbols in .gnu_debugdata. False if there are none. */
bool mini_debug_read(const struct elf_file *file, enum symbol_kind kind,
                     struct symbol_table *table);
/* From the table that Go's runtime needs, which stripping leaves. False if there is none. */
bool go_functions_read(const struct elf_file *file, struct symbol_table *table);
bool go_functions_parse(struct bytes pclntab, uint64_t text_address, struct symbol_table *table);

/*
 * Adds to `slots` the GOT entries that the loader fills with a function's address, and to
 * `functions` the PLT stubs that jump through them. `functions` is finished before and after.
 */
void plt_read(const struct elf_file *file, const struct elf_view *view,
              struct symbol_table *functions, struct symbol_table *slots);

/* Nameless symbols, one for each function that has unwind information. */
void frame_ranges_read(const struct elf_file *file, struct symbol_table *table);
void frame_ranges_parse(struct bytes eh_frame, uint64_t address, bool is_64_bit,
                        struct symbol_table *table);
