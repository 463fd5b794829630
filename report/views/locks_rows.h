/* The rows of the locks view that its text, the summary and the HTML report read. */
#pragma once

#include "report/views/histogram_rows.h"
#include "report/views/wait_rows.h"

/* A call site that waited for a lock, or that held it meanwhile. */
struct lock_party_row {
    struct number_cell time_ns;
    struct real_cell share_pct;
    struct number_cell count;
    struct site_cells site;
    const struct table *stack;
};

struct lock_row {
    const char *lock;
    const char *label; /* on screen, where the end may be cut */
    struct number_cell address;
    const char *kind;
    struct number_cell pid;
    struct number_cell acquisitions;
    struct number_cell contended;
    struct number_cell wait_ns;
    struct real_cell wait_pct;
    struct number_cell wait_p50_ns;
    struct number_cell wait_p99_ns;
    struct number_cell wait_max_ns;
    struct number_cell hold_ns;
    struct number_cell hold_at_least_ns;
    struct number_cell spin_ns;
    struct number_cell runqueue_ns;
    struct number_cell blame_ns;
    struct number_cell open_waits;
    struct flag_cell idle; /* or a dependency: it is not ranked */
    struct role_cells meaning;
    const char *group;
    struct number_cell instances;
    struct number_cell several;    /* the same, if more than one */
    const struct table *histogram; /* of histogram_row */
    const struct table *waiters;   /* of lock_party_row */
    const struct table *holders;   /* of lock_party_row */
};

struct deadlock_frame_row {
    struct site_cells site;
};

struct deadlock_thread_row {
    struct number_cell pid;
    struct number_cell tid;
    const char *thread;
    const char *waits_for;
    const char *kind;
    struct number_cell held_by_tid;
    const struct table *stack;
    const struct table *frames; /* of deadlock_frame_row */
};

struct deadlock_row {
    struct number_cell time_ns;
    const struct table *threads; /* of deadlock_thread_row */
};

struct lock_members {
    struct capture_cells capture;
    struct number_cell wait_ns;
    struct number_cell idle_ns;
    struct number_cell unknown_ns;
    const char *hidden_runtime;
    struct flag_cell holds_sampled;
    const struct table *deadlocks; /* of deadlock_row */
};
