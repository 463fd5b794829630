#include "record/live/roots.h"

#include "common/base/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOT_LIMIT 1024
#define DESCRIPTOR_SHARE 8

void roots_deinit(struct roots *roots)
{
    VECTOR_EACH (root, &roots->known)
        close_variable(&root->fd);
    vector_deinit(&roots->known);
}

/* After a failure root->fd may be open all the same. */
static bool open_root(uint32_t tid, struct root *root)
{
    AUTO_FREE char *root_path = string_format("/proc/%u/root", tid);
    AUTO_FREE char *namespace_path = string_format("/proc/%u/ns/mnt", tid);
    struct stat directory, namespace;
    root->fd = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root->fd < 0 || fstat(root->fd, &directory) != 0 || stat(namespace_path, &namespace) != 0)
        return false;
    root->device = directory.st_dev;
    root->inode = directory.st_ino;
    root->namespace_inode = namespace.st_ino;
    return true;
}

static bool is_same(const struct root *a, const struct root *b)
{
    return a->device == b->device && a->inode == b->inode &&
           a->namespace_inode == b->namespace_inode;
}

static bool is_ours(const struct root *root)
{
    struct stat directory, namespace;
    return stat("/", &directory) == 0 && stat("/proc/self/ns/mnt", &namespace) == 0 &&
           is_same(root, &(struct root){-1, directory.st_dev, directory.st_ino, namespace.st_ino});
}

static bool has_room(const struct roots *roots)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           roots->known.count < MIN(limit.rlim_cur / DESCRIPTOR_SHARE, ROOT_LIMIT);
}

/* The set's descriptor for this root; or -1. If that is root->fd, the set takes it over. */
static int remember(struct roots *roots, struct root *root)
{
    VECTOR_EACH (known, &roots->known)
        if (is_same(known, root))
            return known->fd;
    if (!has_room(roots))
        return -1;
    vector_push(&roots->known, *root);
    root->fd = -1;
    return vector_last(&roots->known)->fd;
}

bool roots_of_thread(struct roots *roots, uint32_t tid, int *fd)
{
    struct root root = {.fd = -1};
    const bool opened = open_root(tid, &root);
    const bool ours = opened && is_ours(&root);
    *fd = opened && !ours ? remember(roots, &root) : -1;
    close_variable(&root.fd);
    return ours || *fd >= 0;
}
