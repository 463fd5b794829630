#include "record/session/output_file.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LINK_LIMIT 40

/* A path being followed one name at a time, so that each link can be looked at first. */
struct output_walk {
    struct output_file *output; /* has the directory reached, and the name in it */
    char *rest;
    uint32_t link_count;
};

static struct error *cannot_write(const struct output_file *output, int code)
{
    return error_remedy(error_system(code, "cannot write %s", output->description),
                        "Choose another place with -o");
}

static bool is_trusted(const struct stat *status)
{
    return status->st_uid == geteuid() || status->st_uid == 0;
}

static struct error *enter(struct output_file *output, int from_fd, const char *name)
{
    const int fd = openat(from_fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    close_variable(&output->directory_fd);
    output->directory_fd = fd;
    return fd < 0 ? cannot_write(output, errno) : NULL;
}

/* Puts the link's text in front of the rest of the path. */
static struct error *expand_link(struct output_walk *walk, int link_fd)
{
    char text[PATH_MAX] = "";
    if (++walk->link_count > LINK_LIMIT)
        return cannot_write(walk->output, ELOOP);
    if (readlinkat(link_fd, "", text, sizeof(text) - 1) < 0)
        return cannot_write(walk->output, errno);
    AUTO_FREE char *rest = walk->rest;
    walk->rest = string_format("%s%s", text, rest);
    return text[0] == '/' ? enter(walk->output, AT_FDCWD, "/") : NULL;
}

static void take_name(struct output_walk *walk)
{
    const char *name = walk->rest + strspn(walk->rest, "/");
    const size_t size = strcspn(name, "/");
    free(walk->output->name);
    walk->output->name = size ? string_copy_bytes(name, size) : string_copy(".");
    memmove(walk->rest, name + size, strlen(name + size) + 1);
}

/* Those of /proc, such as /dev/stdout leads to, have no text that could be followed. */
static bool is_kernel_link(int fd)
{
    struct statfs status;
    return fstatfs(fd, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

static struct error *create_temporary(struct output_file *output)
{
    AUTO_FREE char *name = string_format(".krecord-%d-%" PRIx64, getpid(), monotonic_ns());
    output->fd = openat(output->directory_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (output->fd < 0)
        return cannot_write(output, errno);
    output->temporary_name = TAKE(name);
    return NULL;
}

/* Through the descriptor, as the name may by now be something else's. */
static struct error *open_in_place(struct output_file *output, int path_fd, bool is_link)
{
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", path_fd);
    output->fd = openat(output->directory_fd, is_link ? output->name : path,
                        O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
    close_variable(&output->directory_fd);
    return output->fd < 0 ? cannot_write(output, errno) : NULL;
}

/* Deals with the next name. It has opened the output if that was the last. */
static struct error *step(struct output_walk *walk)
{
    struct output_file *output = walk->output;
    take_name(walk);
    const bool last = !walk->rest[0];
    AUTO_CLOSE int fd = openat(output->directory_fd, output->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return last && errno == ENOENT ? create_temporary(output) : cannot_write(output, errno);
    const bool is_link = S_ISLNK(status.st_mode);
    if ((is_link || S_ISFIFO(status.st_mode)) && !is_trusted(&status))
        return error_failed("will not write %s: the %s '%s' belongs to another user. Remove it, "
                            "or choose another place with -o",
                            output->description, is_link ? "symbolic link" : "pipe", output->name);
    if (is_link && !is_kernel_link(fd))
        return expand_link(walk, fd);
    if (!last && is_link)
        return enter(output, output->directory_fd, output->name);
    if (!last)
        return enter(output, fd, ".");
    return S_ISREG(status.st_mode) ? create_temporary(output) : open_in_place(output, fd, is_link);
}

static struct error *take_standard_output(struct output_file *output)
{
    output->description = "standard output";
    if (isatty(STDOUT_FILENO))
        return error_usage("-o - would write the recording to the terminal. Send it to a file, "
                           "or into kreport -i -");
    output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (output->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return cannot_write(output, errno);
    return NULL;
}

struct error *output_file_open(struct output_file *output, const char *path)
{
    if (string_equal(path, "-"))
        return take_standard_output(output);
    output->description = path;
    struct output_walk walk = {.output = output, .rest = string_copy(path)};
    struct error *error = enter(output, AT_FDCWD, path[0] == '/' ? "/" : ".");
    while (!error && output->fd < 0)
        error = step(&walk);
    free(walk.rest);
    return error;
}

struct error *output_file_commit(struct output_file *output)
{
    if (!output->temporary_name)
        return NULL;
    const int directory = output->directory_fd;
    AUTO_FREE char *old_name = string_format("%s.old", output->name);
    output->kept_old = renameat(directory, output->name, directory, old_name) == 0;
    if (!output->kept_old && errno != ENOENT && faccessat(directory, output->name, F_OK, 0) == 0)
        return error_remedy(
            error_system(errno, "cannot keep the existing %s as %s", output->description, old_name),
            "Remove it, or choose another place with -o");
    if (renameat(directory, output->temporary_name, directory, output->name) != 0)
        return cannot_write(output, errno);
    free(TAKE(output->temporary_name));
    return NULL;
}

void output_file_withdraw(struct output_file *output)
{
    const int directory = output->directory_fd;
    if (directory < 0 || output->fd < 0)
        return;
    unlinkat(directory, output->temporary_name ? output->temporary_name : output->name, 0);
    AUTO_FREE char *old_name = string_format("%s.old", output->name);
    if (output->kept_old)
        renameat(directory, old_name, directory, output->name);
}

void output_file_trim(const struct output_file *output, uint64_t size_bytes)
{
    if (output->directory_fd >= 0 && ftruncate(output->fd, (off_t)size_bytes) != 0)
        return; /* readers cope with a cut file */
}

struct error *output_file_close(struct output_file *output)
{
    const int code = output->fd >= 0 && close(output->fd) != 0 ? errno : 0;
    output->fd = -1;
    close_variable(&output->directory_fd);
    free(TAKE(output->name));
    free(TAKE(output->temporary_name));
    return code ? cannot_write(output, code) : NULL;
}
