/* The rows of the waits view that other views read. */
#pragma once

#include "report/views/wait_rows.h"

struct time_cells {
    struct number_cell wait_ns;
    struct real_cell wait_pct;
    struct number_cell count;
    struct number_cell wait_mean_ns;
};

struct wait_reason_row {
    const char *reason;
    struct time_cells time;
};

struct wait_waker_row {
    struct waker_cells waker;
    struct number_cell wait_ns;
};

struct wait_site_row {
    const char *reason;
    struct time_cells time;
    struct site_cells site;
    const struct table *stack;
    struct role_cells meaning;
    const char *syscall;
    const char *entry;          /* that, or "page fault" */
    const char *waker;          /* the costliest */
    const struct table *wakers; /* of wait_waker_row */
};

struct wait_event_row {
    struct number_cell time_ns;
    const char *clock;
    const char *time_of_day;
    struct number_cell pid;
    struct number_cell tid;
    const char *thread;
    struct number_cell wait_ns;
    const char *reason;
    struct role_cells meaning;
    struct site_cells site;
    const char *syscall;
    const char *group;
    struct flag_cell open;
    const char *waker;
    struct number_cell waker_tid;
    const struct table *stack;
    const struct table *waker_stack;
};
