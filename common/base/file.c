#include "common/base/file.h"

#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEXT_LIMIT_BYTES (64 * MIB)

void close_variable(int *fd)
{
    const int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

struct error *fd_read_all(int fd, const char *name, size_t limit_bytes, struct buffer *contents)
{
    for (size_t total = 0; total <= limit_bytes;) {
        uint8_t *room = buffer_reserve(contents, 4 * KIB);
        const ssize_t size = read(fd, room, contents->capacity - contents->size);
        if (size == 0)
            return NULL;
        if (size < 0 && errno != EINTR)
            return error_system(errno, "cannot read %s", name);
        if (size > 0) {
            contents->size += (size_t)size;
            total += (size_t)size;
        }
    }
    return error_system(EFBIG, "cannot read more than %zu bytes of %s", limit_bytes, name);
}

struct error *file_read(const char *path, size_t limit_bytes, struct buffer *contents)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(errno, "cannot open %s", path);
    return fd_read_all(fd, path, limit_bytes, contents);
}

char *file_read_text(const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    AUTO_FREE char *path = string_vformat(path_format, arguments);
    va_end(arguments);

    AUTO_BUFFER struct buffer text = {0};
    AUTO_ERROR struct error *error = file_read(path, TEXT_LIMIT_BYTES, &text);
    if (error) {
        errno = error->system_code;
        return NULL;
    }
    if (text.size && text.data[text.size - 1] == '\n')
        text.size--;
    return buffer_take_string(&text);
}

int fd_write_all(int fd, const void *bytes, size_t size)
{
    for (const uint8_t *next = bytes; size;) {
        const ssize_t written = write(fd, next, size);
        if (written >= 0) {
            next += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) { /* a pipe that its other users made non-blocking */
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static bool is_regular(const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status->st_mode);
}

int file_open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !is_regular(&status))
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    /* The name may have been given to something else in between. */
    if (fd >= 0 && (fstat(fd, &status) != 0 || !is_regular(&status)))
        close_variable(&fd);
    return fd;
}

char *path_tidy(const char *path)
{
    struct buffer tidy = {0};
    size_t fixed_size = 0; /* a ".." cannot take this much back */
    AUTO_FREE char *copy = string_copy_bytes(path, strnlen(path, PATH_MAX));
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, "/"));) {
        const bool is_up = string_equal(name, "..");
        if (is_up && tidy.size > fixed_size) {
            const uint8_t *slash = memrchr(tidy.data, '/', tidy.size);
            tidy.size = slash ? (size_t)(slash - tidy.data) : 0;
        } else if (*name && !string_equal(name, ".")) {
            buffer_printf(&tidy, "%s%s", tidy.size || path[0] == '/' ? "/" : "", name);
            fixed_size = is_up ? tidy.size : fixed_size;
        }
    }
    return buffer_take_string(&tidy);
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
