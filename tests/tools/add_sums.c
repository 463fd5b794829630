/*
 * add_sums FILE: appends sums and an index to a recording of any size, and fails if it takes none.
 * add_sums --index FILE: appends just an index, which vouches for whatever sums the file has.
 */
#include "common/base/file.h"
#include "common/profile/stored_sums.h"

#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    AUTO_CLOSE int fd = argc > 1 ? open(argv[argc - 1], O_RDWR) : -1;
    if (fd < 0)
        return 2;
    const uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);
    CLEANUP(writer_destroyp) struct writer *writer = writer_create_after(fd, "the file", size);
    if (argc > 2)
        index_store(fd, writer);
    else if (!sums_store(fd, writer, (struct sums_policy){UINT64_MAX, true}))
        return 1;
    return writer_written_bytes(writer) == size;
}
