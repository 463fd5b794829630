/* Getting a client's library into a command, and telling when that cannot work. */
#pragma once

#include "common/base/arena.h"
#include "record/runtime/client.h"
#include "record/target/launch.h"

struct injected_library {
    const struct injection_client *client;
    char *path;
    char *obstacle;     /* why the command will not be counted; or NULL */
    struct arena arena; /* for the plan's strings */
};

/* An error says where the library was looked for. It must be deinitialised then too. */
MUST_CHECK struct error *injected_library_init(struct injected_library *library,
                                               const struct injection_client *client);
void injected_library_deinit(struct injected_library *library);
/* After the user's libraries and those of earlier clients, unless the client goes first. */
void injected_library_add_to_plan(struct injected_library *library, struct launch_plan *plan);

/* Why no library can be preloaded into a command, like "is setuid, so..."; or NULL. */
const char *injection_obstacle(const char *command);
