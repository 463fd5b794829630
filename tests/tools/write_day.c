/*
 * write_day FILE DIRECTORY COUNT: a synthetic long recording. Each file is a copy of FILE that
 * claims to start a minute after the last, from 2030-01-01T00:00Z on.
 */
#include "common/base/file.h"
#include "common/format/chunk_index.h"
#include "common/format/reader.h"
#include "common/format/records.h"
#include "common/format/series_name.h"
#include "common/profile/stored_sums.h"
#include "tests/unit/support/unit.h"

#include <fcntl.h>

#define FIRST_START_NS (1893456000 * NS_PER_S)
#define MINUTE_NS (60 * NS_PER_S)

static struct header_record *read_header(struct bytes file, struct arena *arena)
{
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    assert_ok(reader_create(file, "the input", &reader));
    struct record record;
    assert_true(reader_next(reader, &record) && record.type == RECORD_HEADER);
    return schema_decode(&header_schema, record.payload, arena);
}

/* Of two headers, the first counts. */
static void write_copy(struct bytes file, const struct header_record *header, const char *directory,
                       bool is_indexed)
{
    struct series_name name = series_name_of(header->host, "day");
    name.start_unix_ns = header->start_unix_ns;
    series_name_set_length(&name, MINUTE_NS);
    AUTO_FREE char *text = series_name_format(&name);
    AUTO_FREE char *path = string_format("%s/%s", directory, text);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    CLEANUP(writer_destroyp) struct writer *writer = writer_create(fd, path);
    writer_add(writer, &header_schema, header);
    assert_ok(writer_flush(writer));
    assert_int_equal(fd_write_all(fd, file.data + PREAMBLE_BYTES, file.size - PREAMBLE_BYTES), 0);
    CLEANUP(writer_destroyp)
    struct writer *rest =
        writer_create_after(fd, path, writer_written_bytes(writer) + file.size - PREAMBLE_BYTES);
    if (is_indexed)
        index_store(fd, rest);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    AUTO_BUFFER struct buffer file = {0};
    CLEANUP(arena_deinit) struct arena arena = {0};
    assert_ok(file_read(argv[1], GIB, &file));
    struct header_record *header = read_header(buffer_bytes(&file), &arena);
    const bool is_indexed = chunk_index_find((struct input_file){buffer_bytes(&file)}, &arena);
    for (uint64_t minute = 0; minute < strtoull(argv[3], NULL, 10); minute++) {
        header->start_unix_ns = FIRST_START_NS + minute * MINUTE_NS;
        write_copy(buffer_bytes(&file), header, argv[2], is_indexed);
    }
    return 0;
}
