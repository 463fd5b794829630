/* What a habit's own waits do not show: who its wakers are, and what else its threads do. */
#pragma once

#include "common/locks/habits.h"
#include "common/locks/paths.h"

enum standing {
    STANDS_BESIDE_WORK, /* or nothing shows that it does not */
    STANDS_UNCLEAR,     /* in the work of a loop that goes round far less often than it waits */
    STANDS_AMID_WORK,
};

/* Of the threads that have a habit, over the whole recording. */
struct crew_time {
    uint64_t input_ns;   /* awaiting input in other ways */
    uint64_t events_ns;  /* the part of that which awaits events */
    uint64_t busy_ns;    /* on a CPU, asleep, or waiting for a disk */
    uint64_t held_up_ns; /* waiting for a CPU or a mutex */
    bool signals;        /* one was counted signalling or posting */
};

struct circumstances {
    struct habits *habits;
    struct call_paths paths;
    struct crew_time *crews; /* by habit */
};

/* Also completes the habits, but for their evidence, sites and groups. */
void circumstances_init(struct circumstances *circumstances, struct habits *habits,
                        struct lock_catalog *catalog);
void circumstances_deinit(struct circumstances *circumstances);

enum standing habit_standing(const struct habit *habit);
/* Whether it is for a mutex or the like, which only a holder can make a thread wait for. */
bool habit_excludes(const struct habit *habit);
/* Whether it is in a call that waits for any client, like accept or poll. */
bool habit_awaits_events(const struct habit *habit);
bool habit_awaits_disk(const struct habit *habit);
