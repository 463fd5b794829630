#include "common/base/input_file.h"

#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPOOL_STEP_BYTES (256 * KIB)
#define RELEASE_STEP_BYTES MIB /* a multiple of every page size */

int spool_create(void)
{
    const char *directory = getenv("TMPDIR");
    const int fd =
        open(directory && *directory ? directory : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return fd >= 0 ? fd : memfd_create("recording", MFD_CLOEXEC);
}

static struct error *spool(int from, int to, const char *name)
{
    AUTO_FREE uint8_t *piece = allocate(SPOOL_STEP_BYTES, 1);
    for (;;) {
        const ssize_t size = TEMP_FAILURE_RETRY(read(from, piece, SPOOL_STEP_BYTES));
        if (size <= 0)
            return size ? error_system(errno, "cannot read %s", name) : NULL;
        const int code = to < 0 ? EMFILE : fd_write_all(to, piece, (size_t)size);
        if (code)
            return error_remedy(error_system(code, "cannot keep a copy of %s", name),
                                "Set TMPDIR to a directory with room");
    }
}

static struct error *map(struct input_file *file, int fd, const char *name)
{
    const off_t size = lseek(fd, 0, SEEK_END);
    void *data = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (size < 0 || data == MAP_FAILED)
        return error_system(errno, "cannot read %s", name);
    file->bytes = (struct bytes){data, (size_t)size};
    file->is_mapped = size > 0;
    return NULL;
}

struct error *input_file_init(struct input_file *file, int fd, const char *name)
{
    *file = (struct input_file){0};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(errno, "cannot read %s", name);
    if (S_ISREG(status.st_mode))
        return map(file, fd, name);
    if (S_ISDIR(status.st_mode))
        return error_failed("%s is a directory. Name a file that krecord wrote", name);
    if (isatty(fd))
        return error_failed("%s is a terminal. Pipe a recording in, or name its file", name);
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        return NULL; /* as good as empty, which /dev/null is; others may never end */
    AUTO_CLOSE int copy = spool_create();
    TRY(spool(fd, copy, name));
    return map(file, copy, name);
}

void input_file_deinit(struct input_file *file)
{
    if (file->is_mapped)
        munmap((void *)file->bytes.data, file->bytes.size);
    *file = (struct input_file){0};
}

void input_file_release(struct input_file *file, size_t offset)
{
    const size_t end =
        offset >= file->bytes.size ? file->bytes.size : offset - offset % RELEASE_STEP_BYTES;
    if (file->is_mapped && !file->is_held && end > file->released_bytes)
        madvise((void *)(file->bytes.data + file->released_bytes), end - file->released_bytes,
                MADV_DONTNEED);
    file->released_bytes = end == file->bytes.size ? 0 : end;
}
