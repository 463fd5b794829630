#include "record/live/mapped_file.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Overlayfs may keep a layer's number in the bits above these. */
#define LAYER_INODE_MASK ((UINT64_C(1) << 48) - 1)

struct mapping_search {
    const struct mapping_event *mapping;
    const char *path;
    struct found_file file;
};

bool mapping_predates(const struct mapping_event *mapping, struct timespec stamp)
{
    const uint64_t stamp_ns = (uint64_t)stamp.tv_sec * NS_PER_S + (uint64_t)stamp.tv_nsec;
    const uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    /* A stamp from the future comes from a file server's clock, and proves nothing. */
    return mapping->clock_ns && stamp_ns <= now_ns &&
           now_ns - stamp_ns < monotonic_ns() - mapping->clock_ns;
}

static uint32_t file_system_type(int fd)
{
    struct statfs status;
    return fstatfs(fd, &status) == 0 ? (uint32_t)status.f_type : 0;
}

static bool has_inode(const struct mapping_event *mapping, int fd, const struct stat *status)
{
    if (status->st_dev == makedev(mapping->device_major, mapping->device_minor))
        return status->st_ino == mapping->inode;
    /* These give stat() a device of their own making, and mappings the one beneath. */
    const uint32_t type = file_system_type(fd);
    return (type == OVERLAYFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC) &&
           ((status->st_ino ^ mapping->inode) & LAYER_INODE_MASK) == 0;
}

/* A file that overlayfs has copied up goes on showing stat() the inode of its original. */
static bool is_copied_up(const struct mapping_search *search, int fd, const char *link)
{
    char target[PATH_MAX] = "";
    return file_system_type(fd) == OVERLAYFS_SUPER_MAGIC &&
           readlink(link, target, sizeof(target) - 1) > 0 && string_equal(target, search->path);
}

static const char replaced[] = "its path now holds another file";
static const char rewritten[] = "it was written to after it was mapped";

/* Takes the descriptor over. */
static bool accept_unless(struct mapping_search *search, int fd, const char *problem)
{
    search->file.problem = problem;
    search->file.was_rewritten |= problem == rewritten;
    if (problem)
        close(fd);
    else
        search->file.path_fd = fd;
    return !problem;
}

/* One of the kernel's links to a file that the process holds. Renaming or deleting that is fine. */
static bool try_link(struct mapping_search *search, const char *link)
{
    const struct mapping_event *mapping = search->mapping;
    struct stat *status = &search->file.status;
    const int fd = open(link, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    if (fstat(fd, status) != 0 || !S_ISREG(status->st_mode))
        return accept_unless(search, fd, "it is not a regular file");
    if (has_inode(mapping, fd, status))
        return accept_unless(search, fd,
                             mapping_predates(mapping, status->st_mtim) ? rewritten : NULL);
    const bool same = is_copied_up(search, fd, link) && !mapping_predates(mapping, status->st_ctim);
    return accept_unless(search, fd, same ? NULL : search->file.problem);
}

/* O_PATH wakes no FIFO or device. The inode may have been reused, which only its ctime tells. */
static bool try_path(struct mapping_search *search, int root_fd, const char *path)
{
    struct stat *status = &search->file.status;
    const int fd = openat(root_fd, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) {
        if (errno == EACCES)
            search->file.problem = "permission to reach it was denied";
        return false;
    }
    if (fstat(fd, status) != 0 || !S_ISREG(status->st_mode) ||
        !has_inode(search->mapping, fd, status))
        return accept_unless(search, fd, replaced);
    return accept_unless(search, fd,
                         mapping_predates(search->mapping, status->st_ctim) ? rewritten : NULL);
}

/* Through the thread, because a leader that has exited shows none of these. */
static bool try_process(struct mapping_search *search, uint32_t tid)
{
    const struct mapping_event *mapping = search->mapping;
    AUTO_FREE char *by_range = string_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
                                             mapping->start, mapping->start + mapping->size);
    AUTO_FREE char *program = string_format("/proc/%u/exe", tid);
    AUTO_FREE char *in_root = string_format("/proc/%u/root%s", tid, search->path);
    return try_link(search, by_range) || try_link(search, program) ||
           try_path(search, AT_FDCWD, in_root);
}

struct found_file mapped_file_find(const struct mapping_event *mapping, const char *path,
                                   const struct roots *roots)
{
    struct mapping_search search = {mapping, path, {.path_fd = -1, .root_fd = -1}};
    search.file.problem = "it was deleted, or its container gone, before it could be opened";
    if (try_process(&search, mapping->tid) ||
        (mapping->pid != mapping->tid && try_process(&search, mapping->pid)) ||
        try_path(&search, AT_FDCWD, path))
        return search.file;
    for (size_t i = roots->known.count; i-- > 0 && search.file.path_fd < 0;)
        if (try_path(&search, roots->known.items[i].fd, path + strspn(path, "/")))
            search.file.root_fd = roots->known.items[i].fd;
    return search.file;
}

int mapped_file_open(const struct found_file *file)
{
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", file->path_fd);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
