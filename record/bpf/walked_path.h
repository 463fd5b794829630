/* A path as a program in the kernel finds it: its components from the last, each with a NUL. */
#pragma once

#include <linux/types.h>

#define PATH_COMPONENT_BYTES 256

struct walked_path {
    __u32 name_bytes;
    __u32 is_whole; /* it reaches its root */
};

#ifndef __bpf__
#include "common/base/buffer.h"

/* Appends the components in their usual order, each after a slash. */
void walked_path_join(struct bytes names, struct buffer *path);
#endif
