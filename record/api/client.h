/* What the parts of libkrecord share. It runs in other people's programs: libc is all it uses. */
#pragma once

#include "record/api/protocol.h"

#define EXPORTED __attribute__((visibility("default")))
#define NO_TIMEOUT (-1)

/* Sends a request, and returns whether krecord answered. `samples` may be NULL. */
bool client_ask(const struct region_address *address, enum region_request request, int timeout_ms,
                uint64_t *samples);

/*
 * Starts a paused krecord on this process, listening at the address. It is no child of ours, and
 * shares only standard error. Returns false after saying why on standard error.
 */
bool client_spawn_recorder(const struct region_address *address, const char *output_path);
