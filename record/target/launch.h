/* The launched command: forked first, held while its events are opened, and then let go. */
#pragma once

#include "common/base/vector.h"
#include "record/target/own_process.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* The command that is about to be launched. The strings must outlive the launch. */
struct launch_plan {
    string_vector arguments;   /* may be wrapped in another program; no NULL at the end */
    string_vector environment; /* "NAME=VALUE", to add or replace */
    u32_vector kept_fds;       /* opened close-on-exec, but to be inherited */
};

/* The value that the command would get as the plan stands; or NULL. */
const char *launch_plan_variable(const struct launch_plan *plan, const char *name);

/* A zeroed one stands for no command. */
struct launch {
    pid_t pid;
    const char *program;
    bool held;
    int socket_fd; /* while it is held */
    bool ended;
    int exit_status; /* 128 + N after signal N */
    struct rusage usage;
};

/* If the program cannot be run, the command has ended, with 126 or 127. */
MUST_CHECK struct error *launch_check(struct launch *launch, const char *program);
MUST_CHECK struct error *launch_fork(struct launch *launch, const struct launch_plan *plan,
                                     const struct own_process *own);
/* Returns once the exec has happened. After a failure the command has ended, with 126 or 127. */
MUST_CHECK struct error *launch_release(struct launch *launch);
/* Ends a command that is still held, without running it. */
void launch_cancel(struct launch *launch);

/* Collects its status if it has ended. False where nothing was launched. */
bool launch_is_running(struct launch *launch);
