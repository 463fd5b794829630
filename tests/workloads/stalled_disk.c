/*
 * A library to preload. While there is a file `stalled`, making a file or writing to a .part waits,
 * as on a saturated disk. One that has to wait makes the file `waiting`.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void await_disk(void)
{
    for (; access("stalled", F_OK) == 0; usleep(10000))
        close(creat("waiting", 0600));
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, ".part"))
        await_disk();
    return syscall(SYS_write, fd, bytes, size);
}

int openat(int directory_fd, const char *name, int flags, ...)
{
    int mode = 0;
    if (flags & O_CREAT) {
        va_list rest;
        va_start(rest, flags);
        mode = va_arg(rest, int);
        va_end(rest);
        await_disk();
    }
    return (int)syscall(SYS_openat, directory_fd, name, flags, mode);
}

int openat64(int directory_fd, const char *name, int flags, ...) __attribute__((alias("openat")));
