#include "common/symbols/elf_symbols.h"

#include <lzma.h>

#define UNPACKED_LIMIT_BYTES (64 * MIB)
#define DECODER_LIMIT_BYTES (96 * MIB) /* xz -9 asks for 65 MiB */
#define STEP_BYTES (256 * KIB)

static bool unpack(struct bytes packed, struct buffer *unpacked)
{
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret result = lzma_stream_decoder(&stream, DECODER_LIMIT_BYTES, 0);
    while (result == LZMA_OK && unpacked->size < UNPACKED_LIMIT_BYTES) {
        stream.next_out = buffer_reserve(unpacked, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        result = lzma_code(&stream, LZMA_FINISH);
        unpacked->size += STEP_BYTES - stream.avail_out;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

bool mini_debug_read(const struct elf_file *file, enum symbol_kind kind, struct symbol_table *table)
{
    AUTO_BUFFER struct buffer packed = {0}, unpacked = {0};
    if (!elf_file_read_section(file, ".gnu_debugdata", UNPACKED_LIMIT_BYTES, &packed) ||
        !unpack(buffer_bytes(&packed), &unpacked))
        return false;
    CLEANUP(elf_file_destroyp) struct elf_file *inner = NULL;
    AUTO_ELF_VIEW struct elf_view view = {0};
    AUTO_ERROR struct error *error =
        elf_file_from_memory(buffer_bytes(&unpacked), file->name, &inner);
    if (!error)
        error = elf_view_init(&view, inner, ELF_PART_SYMBOLS);
    if (!error)
        elf_symbols_read(inner, &view, kind, table);
    return !error;
}
