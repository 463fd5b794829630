#include "common/import/packing.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (15 + 16)
#define STEP_BYTES (256 * KIB)

/* clang-format off */
#define SIGNATURE(text) {(const uint8_t *)(text), sizeof(text) - 1}
/* clang-format on */
static const struct packing packings[] = {
    {SIGNATURE("\x1f\x8b"), "compressed with gzip", "zcat"},
    {SIGNATURE("\xfd"
               "7zXZ"),
     "compressed with xz", "xzcat"},
    {SIGNATURE("\x28\xb5\x2f\xfd"), "compressed with zstd", "zstdcat"},
    {SIGNATURE("BZh9"), "compressed with bzip2", "bzcat"},
    {SIGNATURE("PK\3\4"), "a zip archive", "unzip -p"},
    {SIGNATURE("\xff\xfe"), "text in UTF-16", "iconv -f UTF-16 -t UTF-8"},
    {SIGNATURE("\xfe\xff"), "text in UTF-16", "iconv -f UTF-16 -t UTF-8"},
};

const struct packing *const gzip_packing = packings;

const struct packing *packing_of(struct bytes file)
{
    for (size_t i = 0; i < ARRAY_COUNT(packings); i++) {
        const struct bytes signature = packings[i].signature;
        if (file.size >= signature.size && memcmp(file.data, signature.data, signature.size) == 0)
            return &packings[i];
    }
    return NULL;
}

static void stream_deinit(z_stream *stream)
{
    inflateEnd(stream);
}

struct error *gzip_unpack(struct bytes file, struct buffer *content, bool *is_cut)
{
    CLEANUP(stream_deinit)
    z_stream stream = {.next_in = file.data, .avail_in = (uInt)MIN(file.size, UINT32_MAX)};
    int status = inflateInit2(&stream, GZIP_WINDOW_BITS);
    while (status == Z_OK) {
        stream.next_out = buffer_reserve(content, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        content->size += STEP_BYTES - stream.avail_out;
        if (content->size > UNPACKED_LIMIT_BYTES)
            return error_failed(
                "it unpacks to over 256 MiB, the limit. Unpack it first, with gunzip");
        if (status == Z_STREAM_END && stream.avail_in && *stream.next_in)
            status = inflateReset(&stream); /* another member; zeros are padding */
    }
    *is_cut = status == Z_BUF_ERROR;
    if (status == Z_STREAM_END || *is_cut)
        return NULL;
    return error_failed("its gzip data is damaged (%s). Copy it again",
                        stream.msg ? stream.msg : zError(status));
}
