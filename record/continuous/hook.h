/*
 * Runs the program of --on-file on each finished file, one at a time and in order. Whatever becomes
 * of it is reported, and does nothing to the file. Only hook_finish() waits.
 */
#pragma once

#include "common/base/vector.h"

#include <sys/types.h>

#define HOOK_PATIENCE_NS (30 * NS_PER_S)
#define HOOK_QUEUE_LIMIT 64

/* Fill in the first two, and zero the rest. */
struct hook {
    const char *program;  /* or NULL */
    uint64_t patience_ns; /* a run that is longer is killed */

    VECTOR(char *) paths; /* the first is the one that it runs on */
    pid_t pid;            /* or 0 */
    uint64_t started_ns;
    bool was_killed;
};

void hook_add(struct hook *hook, const char *path);
/* Call it now and then while there are paths. */
void hook_advance(struct hook *hook);
/* Whether it has still to do with a file of this name. */
bool hook_awaits(const struct hook *hook, const char *name);
/* Waits for what is left, and frees all. It gives up at a run that is slow, and leaves it be. */
void hook_finish(struct hook *hook);
