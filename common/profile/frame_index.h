/* Finds the frames that several inputs share. A day of files asks it forty million times. */
#pragma once

#include "common/profile/profile.h"

#define FRAME_BLOCK 128

/* A zeroed one is empty. */
struct frame_index {
    struct frame_slot *slots;
    size_t capacity; /* zero or a power of two */
    size_t count;
};

void frame_index_deinit(struct frame_index *index);
/* Takes in the profile's frames as they are. */
void frame_index_add_all(struct frame_index *index, const struct profile *profile);
/*
 * Of the profile's last `count` frames, at most FRAME_BLOCK, takes back those that are the same as
 * an earlier one. `merged` gets the index that each now has.
 */
void frame_index_merge_last(struct frame_index *index, struct profile *profile, size_t count,
                            uint32_t *merged);
