/* Finds the thread and stack that a waiter's page names as its waker, although it may be gone. */
#pragma once

#include "record/locks/preload/shared.h"
#include "record/runtime/injection.h"
#include "record/runtime/return_stacks.h"

/* Set the first two, and zero the rest. */
struct signallers {
    struct session *session;
    struct injection *injection;
    struct id_map stack_by_mark;    /* with the pid */
    struct id_map ended_threads[2]; /* ids by pid and tid: the latest, and those before */
};

void signallers_deinit(struct signallers *signallers);

void signallers_learn_stack(struct signallers *signallers, uint32_t pid, uint32_t mark,
                            uint32_t stack);
/* Before the tracker hears of it. */
void signallers_on_exit(struct signallers *signallers, uint32_t pid, uint32_t tid);
void signallers_on_birth(struct signallers *signallers, uint32_t pid, uint32_t tid);

struct waker signallers_find(struct signallers *signallers, uint32_t pid,
                             struct shared_waker waker);
