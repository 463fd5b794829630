/* libdw tells the extent of one unwinding rule but not of its FDE, so the headers are read here. */
#include "common/base/cursor.h"
#include "common/symbols/elf_symbols.h"

#include <dwarf.h>

#define EH_FRAME_LIMIT_BYTES (128 * MIB)
#define FORMAT_MASK 0x0f

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding, bool is_64_bit)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return cursor_fixed(cursor, is_64_bit ? 8 : 4);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

/* How the FDEs of this CIE encode their addresses. The cursor stands after the CIE's id. */
static uint8_t read_address_encoding(struct cursor cie, bool is_64_bit)
{
    const uint8_t version = cursor_u8(&cie);
    struct cursor augmentation = cie;
    while (cursor_u8(&cie))
        continue;
    cursor_varint(&cie); /* code alignment */
    cursor_varint(&cie); /* data alignment */
    if (version == 1)    /* the return address's register */
        cursor_bytes(&cie, 1);
    else
        cursor_varint(&cie);
    for (uint8_t letter; (letter = cursor_u8(&augmentation));) {
        if (letter == 'R')
            return cursor_u8(&cie);
        if (letter == 'z' || letter == 'L')
            cursor_varint(&cie);
        else if (letter == 'P')
            read_encoded(&cie, cursor_u8(&cie), is_64_bit);
    }
    return DW_EH_PE_absptr;
}

void frame_ranges_parse(struct bytes eh_frame, uint64_t address, bool is_64_bit,
                        struct symbol_table *table)
{
    CLEANUP(id_map_deinit) struct id_map encodings = {0}; /* by a CIE's offset; plus 1 */
    struct cursor section = cursor_over(eh_frame);
    while (section.left) {
        const uint64_t offset = eh_frame.size - section.left;
        struct cursor entry = cursor_over(cursor_bytes(&section, cursor_u32(&section)));
        const uint32_t cie_distance = cursor_u32(&entry);
        if (!cie_distance) {
            id_map_set(&encodings, offset, read_address_encoding(entry, is_64_bit) + 1U);
            continue;
        }
        const uint8_t encoding = (uint8_t)(id_map_get(&encodings, offset + 4 - cie_distance) - 1);
        const uint64_t base = (encoding & DW_EH_PE_pcrel) ? address + offset + 8 : 0;
        const uint64_t start = base + read_encoded(&entry, encoding, is_64_bit);
        const uint64_t size = read_encoded(&entry, encoding, is_64_bit);
        if (!entry.failed && size)
            vector_push(&table->symbols, (struct symbol){.start = start, .size = size});
    }
}

void frame_ranges_read(const struct elf_file *file, struct symbol_table *table)
{
    AUTO_BUFFER struct buffer contents = {0};
    if (elf_file_read_section(file, ".eh_frame", EH_FRAME_LIMIT_BYTES, &contents))
        frame_ranges_parse(buffer_bytes(&contents), elf_file_section(file, ".eh_frame")->address,
                           file->is_64_bit, table);
}
