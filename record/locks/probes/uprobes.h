/*
 * Defines uprobes in tracefs. A definition is inert: the kernel sets a breakpoint only in processes
 * that an open perf event watches. But it outlives a recorder that is killed, so its name says
 * whose it is, and the next recorder removes it.
 */
#pragma once

#include "common/base/vector.h"
#include "common/tracing/tracefs.h"

struct uprobes {
    struct tracefs tracefs;
    char *group;
    VECTOR(struct tracefs_dynevent *) defined;
};

/* Also removes the probes of recorders that are dead. Only one may exist at a time. */
MUST_CHECK struct error *uprobes_init(struct uprobes *uprobes);
/* Removes its own, whose events must have been closed. Accepts one that failed. */
void uprobes_deinit(struct uprobes *uprobes);

MUST_CHECK struct error *uprobes_define(struct uprobes *uprobes, int file_fd, uint64_t file_offset,
                                        struct tracepoint *tracepoint);
