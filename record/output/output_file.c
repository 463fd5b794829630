#include "record/output/output_file.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/format/container.h"
#include "common/profile/stored_sums.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/sendfile.h>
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
    output->fd = openat(output->directory_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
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

struct error *output_file_rename(struct output_file *output, const char *name)
{
    if (renameat(output->directory_fd, output->name, output->directory_fd, name) != 0)
        return error_system(errno, "cannot rename %s", output->description);
    free(output->name);
    output->name = string_copy(name);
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

void output_file_add_sums(const struct output_file *output, struct writer *writer,
                          uint64_t limit_bytes)
{
    if (output->directory_fd >= 0 &&
        !sums_store(output->fd, writer, (struct sums_policy){limit_bytes}))
        output_file_trim(output, writer_written_bytes(writer));
}

/* Under another name if its own has been taken. Returns 0 or an errno value. */
static int write_again(struct output_file *output, off_t size_bytes)
{
    const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    AUTO_FREE char *spare_name = string_format("%s.%d", output->name, getpid());
    AUTO_CLOSE int deleted_fd = output->fd;
    output->fd = openat(output->directory_fd, output->name, flags, 0600);
    if (output->fd < 0 && errno == EEXIST)
        output->fd = openat(output->directory_fd, spare_name, flags, 0600);
    if (output->fd < 0)
        return errno;
    for (off_t done_bytes = 0; done_bytes < size_bytes;)
        if (sendfile(output->fd, deleted_fd, &done_bytes, (size_t)(size_bytes - done_bytes)) <= 0)
            return errno;
    return 0;
}

static bool starts_as_recording(int fd)
{
    char start[PREAMBLE_SIGNATURE_BYTES];
    return pread(fd, start, sizeof(start), 0) == sizeof(start) &&
           memcmp(start, PREAMBLE_SIGNATURE, sizeof(start)) == 0;
}

static bool has_its_name(const struct output_file *output)
{
    struct stat own, named;
    return fstat(output->fd, &own) == 0 &&
           fstatat(output->directory_fd, output->name, &named, 0) == 0 &&
           own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

struct error *output_file_secure(struct output_file *output, uint64_t size_bytes, char **remark)
{
    struct stat status;
    if (output->directory_fd < 0 || fstat(output->fd, &status) != 0)
        return NULL;
    if ((uint64_t)status.st_size < size_bytes || !starts_as_recording(output->fd))
        return error_failed("%s was overwritten or cut short during the recording, which is lost. "
                            "Choose a place that nothing else writes with -o",
                            output->description);
    const int code = status.st_nlink ? 0 : write_again(output, status.st_size);
    if (code)
        return error_remedy(
            error_system(code, "the recording is lost: %s was deleted, and cannot be written again",
                         output->description),
            "Choose a place that nothing cleans up with -o");
    if (status.st_nlink && has_its_name(output))
        return NULL;
    AUTO_FREE char *link = string_format("/proc/self/fd/%d", output->fd);
    AUTO_FREE char *path = realpath(link, NULL);
    *remark =
        string_format("%s was %s during the recording, which is now in %s", output->description,
                      status.st_nlink ? "renamed" : "deleted", path ? path : "another file");
    return NULL;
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
