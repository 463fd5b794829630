/*
 * Puts events on every thread of running processes, without stopping them. A thread that has its
 * events hands them to all it starts, so only those born during the attach need to be caught up.
 */
#pragma once

#include "common/base/id_map.h"
#include "record/perf/hub.h"

/* A zeroed one is empty. */
struct attachment {
    u32_vector pids;         /* those asked for, and the children that they had meanwhile */
    struct id_map processes; /* all that were seen, to their role */
    struct id_map threads;   /* those that were visited */
    bool may_have_events;    /* any of them, from a parent that is recorded */
};

/* `everyone` has the processes that there were, so that the children of later on can be told apart.
 */
void attachment_init(struct attachment *attachment, const u32_vector *pids,
                     const u32_vector *everyone);
void attachment_deinit(struct attachment *attachment);

/* Whether their past shows that events on their threads will cost them next to nothing. */
bool attachment_switches_seldom(const struct attachment *attachment);

/* Tries the set on any one thread. */
MUST_CHECK struct error *attachment_try_set(const struct attachment *attachment,
                                            struct event_set *set);
/* Opens all the hub's sets. It is an error if no thread is left. */
MUST_CHECK struct error *attachment_open(struct attachment *attachment, struct hub *hub);
/*
 * Call once, a little later. A fork that was under way when its parent was visited has no events,
 * and takes a while to show in /proc.
 */
MUST_CHECK struct error *attachment_catch_up(struct attachment *attachment, struct hub *hub);
