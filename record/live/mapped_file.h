/*
 * Finds the very file behind a mapping. Its path is only a hint: by now it may name another file,
 * or belong to another mount namespace. Whatever is found must have the mapping's inode, and must
 * not have been written since.
 */
#pragma once

#include "common/stacks/code_finder.h"
#include "record/live/roots.h"

#include <sys/stat.h>

struct found_file {
    int path_fd; /* O_PATH, and the caller's to close; -1 if nothing was found */
    struct stat status;
    int root_fd;         /* the remembered root that it was found under; else -1 */
    const char *problem; /* if nothing was found */
    bool was_rewritten;  /* in place, and so in the process's memory too */
};

/* `path` is the mapping's, without the kernel's " (deleted)". */
struct found_file mapped_file_find(const struct mapping_event *mapping, const char *path,
                                   const struct roots *roots);
/* A descriptor to read it with; -1 with errno. */
int mapped_file_open(const struct found_file *file);

/* Whether a file's time stamp is later than the mapping. */
bool mapping_predates(const struct mapping_event *mapping, struct timespec stamp);
