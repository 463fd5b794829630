/*
 * Opens files whose names come from a target: its debug links, its sources, its perf map. Such a
 * name must neither lead out of the target's root nor reach what the target's user cannot read.
 */
#pragma once

#include "common/base/macros.h"

struct file_access {
    int root_fd;  /* the directory that stands for "/", borrowed; -1 for our own */
    uint32_t uid; /* if we are root, files are opened with the rights of this user and no group */
};

#define OWN_FILES ((struct file_access){.root_fd = -1})

/* A regular file, for reading, and not one of /proc or /sys. -1 with errno otherwise. */
int target_file_open(struct file_access access, const char *path);
/* An O_PATH descriptor. */
int target_directory_open(struct file_access access, const char *path);
