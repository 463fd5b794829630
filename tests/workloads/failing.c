/*
 * A library to preload into a tool, which fails one of its allocations or writes, those of its
 * libraries too. What the tool starts is left alone.
 *
 *     FAIL_CALL=allocation|write  which calls to count; writes only to files and standard output
 *     FAIL_AT=N                   the one that fails, from 1; a write stores half of its bytes
 * first FAIL_LOG=PATH               gets "failed" at that moment, or the number of calls at the
 * exit
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name)                                               \
    ({                                                           \
        static __typeof__(name) *_Atomic real_;                  \
        if (!real_)                                              \
            real_ = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
        atomic_load(&real_);                                     \
    })

enum call {
    CALL_NONE,
    CALL_ALLOCATION,
    CALL_WRITE
};

static enum call counted;
static long failing;
static atomic_long count;
static pid_t tool;
static const char *log_path;

__attribute__((constructor)) static void start(void)
{
    const char *call = getenv("FAIL_CALL"), *at = getenv("FAIL_AT");
    log_path = getenv("FAIL_LOG");
    if (!call || !at || !log_path)
        abort();
    unsetenv("LD_PRELOAD");
    failing = strtol(at, NULL, 10);
    tool = getpid();
    counted = strcmp(call, "write") == 0 ? CALL_WRITE : CALL_ALLOCATION;
}

static void write_log(const char *text)
{
    const int fd = open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (REAL(write)(fd, text, strlen(text)) < 0)
        abort();
    close(fd);
}

__attribute__((destructor)) static void finish(void)
{
    char text[32];
    snprintf(text, sizeof(text), "%ld", count);
    if (getpid() == tool && (!failing || count < failing))
        write_log(text);
}

static bool fails(enum call call)
{
    if (call != counted || ++count != failing || getpid() != tool)
        return false;
    write_log("failed");
    errno = call == CALL_WRITE ? ENOSPC : ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails(CALL_ALLOCATION) ? NULL : REAL(malloc)(size);
}

void *calloc(size_t items, size_t size)
{
    return fails(CALL_ALLOCATION) ? NULL : REAL(calloc)(items, size);
}

void *realloc(void *memory, size_t size)
{
    return fails(CALL_ALLOCATION) ? NULL : REAL(realloc)(memory, size);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    struct stat status;
    const bool to_file = fd != STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (!to_file || !fails(CALL_WRITE))
        return REAL(write)(fd, bytes, size);
    if (REAL(write)(fd, bytes, size / 2) >= 0)
        errno = ENOSPC;
    return -1;
}
