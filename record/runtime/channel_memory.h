/*
 * The memory of a channel. It needs no descriptor or file in the target, cannot be truncated under
 * it, and disappears with the last process that uses it, however they end.
 */
#pragma once

#include "common/base/error.h"
#include "record/runtime/client.h"

/* A zeroed one has none. */
struct channel_memory {
    const struct channel_layout *layout;
    struct channel_header *header; /* the target can write all of it */
    uint32_t slot_count;
    int fd;         /* of a memory file; or -1 */
    char *variable; /* "NAME=VALUE", which leads the library here */
};

MUST_CHECK struct error *channel_memory_init(struct channel_memory *memory,
                                             const struct injection_client *client);
void channel_memory_deinit(struct channel_memory *memory);

struct channel_slot *channel_memory_slot(const struct channel_memory *memory, size_t index);
