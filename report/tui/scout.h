/*
 * Prints one place at a time on a thread of its own, so that the views are ready before they are
 * asked for. It shares the profile, which queries never change.
 */
#pragma once

#include "report/tui/printer.h"

#include <pthread.h>

/* A zeroed one is idle. It must not move. */
struct scout {
    bool is_busy;

    /* Private. */
    pthread_t thread;
    int done_fd;
    struct printer printer;
    struct place place;
    size_t width;
    struct sheet *sheet;
};

/* As `model` would. Takes the place over. False if there can be no thread. */
bool scout_start(struct scout *scout, const struct printer *model, struct place place,
                 size_t width);
/* Readable once the sheet is ready; -1 while it is idle. */
int scout_fd(const struct scout *scout);
bool scout_is_done(const struct scout *scout);
/* Waits for the sheet. NULL if it is idle. */
struct sheet *scout_finish(struct scout *scout);
