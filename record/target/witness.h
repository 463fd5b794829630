/*
 * A launched command shares our process group, so its `kill 0` reaches us too, and nothing in a
 * signal says whether it was sent to the group or to us. A witness is an idle process in the group,
 * which can be asked whether it got the same.
 */
#pragma once

#include "common/base/macros.h"

#include <sys/types.h>

/* A zeroed one has seen nothing. */
struct witness {
    pid_t pid;
    int socket_fd;
};

/* It ends with us. It inherits the signal mask, which must block all that it will be asked for. */
void witness_start(struct witness *witness);
void witness_stop(struct witness *witness);
/* Since it was last asked for that signal. */
bool witness_got(struct witness *witness, int signal_number);
