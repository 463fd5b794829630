/*
 * The root directories of the containers and chroots that targets were seen in. They stay open, so
 * that their files can be reached after their last process has gone. A zeroed set is empty.
 */
#pragma once

#include "common/base/vector.h"

struct root {
    int fd; /* O_PATH */
    uint64_t device, inode;
    uint64_t namespace_inode;
};

struct roots {
    VECTOR(struct root) known;
};

void roots_deinit(struct roots *roots);

/*
 * Leaves *fd at the thread's root, which stays the set's; or at -1 if that is our own. False if
 * the thread is gone or not ours to inspect, or the set has had its share of the descriptors.
 */
bool roots_of_thread(struct roots *roots, uint32_t tid, int *fd);
