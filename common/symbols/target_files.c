#include "common/symbols/target_files.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define NO_GROUP 65534
#define LINK_LIMIT 40

/* Between the next two, the calling thread's own opens have a user's rights. They do not nest. */
struct saved_rights {
    bool dropped;
    int group_count;
    uint32_t groups[64];
};

/* The system calls change one thread; glibc's setgroups() would change them all. */
static void rights_drop(uint32_t uid, struct saved_rights *saved)
{
    saved->dropped = uid != 0 && geteuid() == 0;
    if (!saved->dropped)
        return;
    saved->group_count = getgroups(ARRAY_COUNT(saved->groups), saved->groups);
    syscall(SYS_setgroups, 0, NULL);
    setfsgid(NO_GROUP);
    setfsuid(uid);
}

static void rights_restore(struct saved_rights *saved)
{
    const int code = errno;
    if (saved->dropped) {
        setfsuid(0);
        setfsgid(getegid());
        syscall(SYS_setgroups, MAX(saved->group_count, 0), saved->groups);
    }
    errno = code;
}

/* The kernel's RESOLVE_IN_ROOT needs Linux 5.6, so links are followed here, as text. */
struct rooted_walk {
    int root, directory;
    uint32_t depth, links;
    char *path; /* `rest` points into it */
    char *rest;
};

static int refuse(int code)
{
    errno = code;
    return -1;
}

static void enter(struct rooted_walk *walk, int directory, uint32_t depth)
{
    close_variable(&walk->directory);
    walk->directory = fcntl(directory, F_DUPFD_CLOEXEC, 0);
    walk->depth = depth;
}

static int follow_link(struct rooted_walk *walk, int link)
{
    char target[PATH_MAX];
    const ssize_t size = readlinkat(link, "", target, sizeof(target));
    if (size <= 0 || ++walk->links > LINK_LIMIT)
        return refuse(ELOOP);
    char *path = string_format("%.*s/%s", (int)size, target, walk->rest ? walk->rest : "");
    free(walk->path);
    walk->path = walk->rest = path;
    if (target[0] == '/')
        enter(walk, walk->root, 0);
    return 0;
}

static int open_found(const struct rooted_walk *walk, const char *name, int found,
                      const struct stat *seen)
{
    struct statfs system;
    if (!S_ISREG(seen->st_mode) || fstatfs(found, &system) != 0)
        return refuse(EINVAL);
    /* Reading these can block, consume events, or show the recorder's own state. */
    if (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
        system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC)
        return refuse(EPERM);
    int fd =
        openat(walk->directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat opened;
    if (fd >= 0 && (fstat(fd, &opened) != 0 || !S_ISREG(opened.st_mode))) {
        close_variable(&fd);
        return refuse(EINVAL);
    }
    return fd;
}

static int walk_to_end(struct rooted_walk *walk, bool wants_directory)
{
    for (const char *name; (name = strsep(&walk->rest, "/"));) {
        const bool is_up = string_equal(name, "..");
        if (!*name || string_equal(name, ".") || (is_up && !walk->depth))
            continue;
        AUTO_CLOSE int next = openat(walk->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (next < 0 || fstat(next, &status) != 0)
            return -1;
        if (S_ISDIR(status.st_mode)) {
            enter(walk, next, is_up ? walk->depth - 1 : walk->depth + 1);
        } else if (!S_ISLNK(status.st_mode)) {
            const bool is_last = !walk->rest || !walk->rest[strspn(walk->rest, "/")];
            return is_last && !wants_directory ? open_found(walk, name, next, &status)
                                               : refuse(ENOTDIR);
        } else if (follow_link(walk, next) != 0) {
            return -1;
        }
    }
    return wants_directory ? fcntl(walk->directory, F_DUPFD_CLOEXEC, 0) : refuse(EISDIR);
}

static int open_inside(struct file_access access, const char *path, bool wants_directory)
{
    AUTO_CLOSE int own_root = access.root_fd < 0 ? open("/", O_PATH | O_CLOEXEC) : -1;
    struct rooted_walk walk = {.root = access.root_fd < 0 ? own_root : access.root_fd,
                               .directory = -1};
    enter(&walk, walk.root, 0);
    walk.path = walk.rest = string_copy(path);
    struct saved_rights saved;
    rights_drop(access.uid, &saved);
    const int fd = walk_to_end(&walk, wants_directory);
    rights_restore(&saved);
    close_variable(&walk.directory);
    free(walk.path);
    return fd;
}

int target_file_open(struct file_access access, const char *path)
{
    return open_inside(access, path, false);
}

int target_directory_open(struct file_access access, const char *path)
{
    return open_inside(access, path, true);
}
