/*
 * Maps the channel piece by piece, so that it counts for little against `ulimit -v` and mlockall().
 * Opening it takes only system calls that the loader has just made, and a seccomp filter therefore
 * allows; but see request.h. Slots are reached from what is already mapped, and so still after the
 * program has closed its descriptors, changed its root or given up its user.
 */
#pragma once

#include "record/runtime/preload/channel.h"

/* NULL if the environment names no channel that this process can reach. */
struct channel_header *mapping_open(const struct channel_layout *layout);
/* NULL if there is no room. It stays mapped. */
struct channel_slot *mapping_slot(const struct channel_layout *layout,
                                  struct channel_header *header, size_t index);
/* Likewise. */
void *mapping_spare(const struct channel_layout *layout, struct channel_header *header,
                    size_t index);
/* Likewise. */
struct code_log *mapping_code_log(const struct channel_layout *layout,
                                  struct channel_header *header, size_t slot_count);
