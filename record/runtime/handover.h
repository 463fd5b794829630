/*
 * Gives a channel's memory file to those of our own user's processes that may not open it through
 * /proc: they have fewer capabilities, or are in a user namespace. Other users get nothing, as they
 * could then write memory that more privileged processes of the target rely on.
 */
#pragma once

#include "record/runtime/channel_memory.h"

/* A listening socket; or -1, and then such processes are not counted. */
int handover_listen(const struct channel_memory *memory);
/* Answers all who are waiting. */
void handover_serve(int listener_fd, const struct channel_memory *memory);
