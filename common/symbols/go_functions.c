/* The layout is that of runtime.pcHeader and runtime.functab, since Go 1.18. */
#include "common/base/cursor.h"
#include "common/symbols/elf_symbols.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
#define TABLE_LIMIT_BYTES (128 * MIB)

static struct cursor cursor_from(struct bytes bytes, uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes);
    cursor_bytes(&cursor, offset);
    return cursor;
}

bool go_functions_parse(struct bytes pclntab, uint64_t text_address, struct symbol_table *table)
{
    struct cursor header = cursor_over(pclntab);
    const uint32_t magic = cursor_u32(&header);
    const uint32_t pointer_bytes = cursor_u32(&header) >> 24;
    const uint64_t count = cursor_u64(&header);
    cursor_u64(&header);                             /* the number of files */
    const uint64_t text_start = cursor_u64(&header); /* 0 where a relocation supplies it */
    const uint64_t names_offset = cursor_u64(&header), names_end = cursor_u64(&header);
    cursor_bytes(&header, 2 * sizeof(uint64_t)); /* the tables of files and lines */
    const uint64_t functions_offset = cursor_u64(&header);
    if (header.failed || (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || pointer_bytes != 8 ||
        names_offset >= names_end || names_end > pclntab.size)
        return false;

    const size_t name_bytes = names_end - names_offset;
    const char *names = symbol_table_keep(table, pclntab.data + names_offset, name_bytes);
    struct cursor entries = cursor_from(pclntab, functions_offset);
    uint32_t start = cursor_u32(&entries);
    for (uint64_t i = 0; i < count && !entries.failed; i++) {
        struct cursor function = cursor_from(pclntab, functions_offset + cursor_u32(&entries));
        const uint32_t end = cursor_u32(&entries);
        const uint64_t name = cursor_u64(&function) >> 32;
        if (!function.failed && name < name_bytes && end > start)
            vector_push(&table->symbols,
                        (struct symbol){.start = (text_start ? text_start : text_address) + start,
                                        .size = end - start,
                                        .name = names + name});
        start = end;
    }
    return true;
}

bool go_functions_read(const struct elf_file *file, struct symbol_table *table)
{
    AUTO_BUFFER struct buffer contents = {0};
    const struct elf_section *text = elf_file_section(file, ".text");
    if (!text ||
        (!elf_file_read_section(file, ".gopclntab", TABLE_LIMIT_BYTES, &contents) &&
         !elf_file_read_section(file, ".data.rel.ro.gopclntab", TABLE_LIMIT_BYTES, &contents)))
        return false;
    /* With cgo, C code comes first in .text, and only the table itself knows where Go's starts. */
    struct cursor text_start = cursor_from(buffer_bytes(&contents), 3 * sizeof(uint64_t));
    if (!cursor_u64(&text_start) && elf_file_section(file, ".eh_frame"))
        return false;
    return go_functions_parse(buffer_bytes(&contents), text->address, table);
}
