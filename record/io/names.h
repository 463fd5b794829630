/* Puts into words what the kernel has told of a target. It is pure. */
#pragma once

#include "common/base/arena.h"
#include "common/format/io_records.h"
#include "record/io/kernel/protocol.h"

/* All but the id and the disk, with its strings in the arena. */
struct io_target_record io_name_target(const struct io_description *description,
                                       struct arena *arena);
/* One name for many of its like: a star stands for the name in a directory, or a client's port. */
struct io_target_record io_fold_target(struct io_target_record target, struct arena *arena);
