/* repeat_samples FILE TIMES: writes a synthetic recording, with FILE's samples so many times over.
 */
#include "common/base/file.h"
#include "common/format/reader.h"
#include "common/format/writer.h"
#include "tests/unit/support/unit.h"

#include <sys/mman.h>
#include <unistd.h>

static void add_copies(struct bytes file, uint64_t copies, struct writer *writer)
{
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    assert_ok(reader_create(file, "the input", &reader));
    while (copies--) {
        reader_rewind(reader, RECORD_BIT(RECORD_SAMPLES));
        for (struct record record; reader_next(reader, &record);)
            for (struct sample_reader batch = sample_reader_over(record.payload);
                 sample_reader_next(&batch);)
                writer_add_sample(writer, &batch.sample);
    }
    assert_ok(writer_flush(writer));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    AUTO_BUFFER struct buffer file = {0};
    assert_ok(file_read(argv[1], GIB, &file));
    AUTO_CLOSE int fd = memfd_create("copies", 0);
    CLEANUP(writer_destroyp) struct writer *writer = writer_create(fd, "the copies");
    add_copies(buffer_bytes(&file), strtoull(argv[2], NULL, 10) - 1, writer);
    lseek(fd, PREAMBLE_BYTES, SEEK_SET);
    assert_ok(fd_read_all(fd, "the copies", GIB, &file));
    return fd_write_all(STDOUT_FILENO, file.data, file.size) != 0;
}
