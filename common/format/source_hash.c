#include "common/format/source_hash.h"

#include "common/base/buffer.h"

/* libiberty's. Only some distributions install its header. */
void *sha1_buffer(const char *buffer, size_t size, void *digest);

void source_hash(struct bytes text, uint8_t hash[SOURCE_HASH_BYTES])
{
    AUTO_BUFFER struct buffer plain = {0};
    uint8_t *next = buffer_reserve(&plain, text.size);
    const bool has_bom = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0;
    for (size_t i = has_bom ? 3 : 0; i < text.size; i++)
        if (text.data[i] != '\r' || i + 1 == text.size || text.data[i + 1] != '\n')
            *next++ = text.data[i];

    uint32_t digest[SOURCE_HASH_BYTES / sizeof(uint32_t)];
    sha1_buffer((const char *)plain.data, (size_t)(next - plain.data), digest);
    memcpy(hash, digest, sizeof(digest));
}
