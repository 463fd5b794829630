/* Runs an outside program: from an argument vector, never a shell, under LC_ALL=C. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct subprocess {
    const char *const *arguments; /* ends with NULL; the first is looked up in PATH */
    struct bytes input;           /* its standard input, a seekable file: /dev/stdin opens it */
    uint64_t timeout_ns;          /* 0 waits for ever */
    const int *stop_fd;           /* the program is killed once this is readable; or NULL */

    /* Results, which subprocess_deinit() frees. */
    struct buffer output;
    struct buffer diagnostics; /* its standard error */
    int exit_status;           /* 128 + N after signal N */
};

/*
 * A non-zero exit status is not an error. system_code is ENOENT when there is no such program,
 * ETIMEDOUT when it was killed for taking too long, and ECANCELED when for stop_fd.
 */
MUST_CHECK struct error *subprocess_run(struct subprocess *process);
void subprocess_deinit(struct subprocess *process);

/* The path that PATH gives a program, for the caller to free; or NULL. */
char *program_find(const char *name);
