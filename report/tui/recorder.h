/*
 * The krecord that `kreport top` runs. It has a session of its own, with a command that it
 * launches, so neither can touch the terminal; what they print is kept in a log.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/vector.h"

#include <sys/types.h>

struct recorder_process {
    pid_t pid;
    int recording_fd;
    int log_fd;        /* -1 at its end */
    string_vector log; /* the last lines, which it owns */
    int exit_status;   /* once it is stopped */

    /* Private. */
    struct buffer open_line;
};
#define RECORDER_NOT_STARTED             \
    {                                    \
        .recording_fd = -1, .log_fd = -1 \
    }

/* The arguments leave out the program's name. It is the one beside kreport, or else in PATH. */
MUST_CHECK struct error *recorder_start(struct recorder_process *recorder,
                                        const string_vector *arguments);
/* Takes what there is, without waiting. True if anything has come. */
bool recorder_read_log(struct recorder_process *recorder);
/* SIGTERM for krecord; with `and_command` for all that it has launched, and nothing else. */
void recorder_ask_to_end(const struct recorder_process *recorder, bool and_command);
/* Closes the recording, so that krecord cannot be stuck on it, and waits for its end. */
void recorder_wait(struct recorder_process *recorder);
void recorder_deinit(struct recorder_process *recorder);
