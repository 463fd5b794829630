/* sample_bytes FILE: the size of its frames, stacks and samples alone, compressed chunk by chunk.
 */
#include "common/base/file.h"
#include "common/format/reader.h"
#include "tests/unit/support/unit.h"

#include <lz4hc.h>
#include <stdio.h>

static size_t take_compressed_size(struct buffer *chunk)
{
    const int bound = LZ4_compressBound((int)chunk->size);
    AUTO_FREE char *room = allocate((size_t)bound, 1);
    const int size = LZ4_compress_HC(buffer_string(chunk), room, (int)chunk->size, bound, 6);
    chunk->size = 0;
    return (size_t)size;
}

int main(int argc, char **argv)
{
    AUTO_BUFFER struct buffer file = {0};
    AUTO_BUFFER struct buffer chunk = {0};
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    assert_ok(file_read(argv[argc - 1], GIB, &file));
    assert_ok(reader_create(buffer_bytes(&file), argv[argc - 1], &reader));
    reader_rewind(reader, RECORD_BIT(RECORD_FRAMES) | RECORD_BIT(RECORD_STACKS) |
                              RECORD_BIT(RECORD_SAMPLES));
    size_t total = 0;
    size_t offset = 0;
    for (struct record record; reader_next(reader, &record); offset = reader_offset(reader)) {
        if (reader_offset(reader) != offset)
            total += take_compressed_size(&chunk);
        buffer_append(&chunk, record.payload.data, record.payload.size);
    }
    printf("%zu\n", total + take_compressed_size(&chunk));
    return 0;
}
