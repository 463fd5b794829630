/* Tells from a sample of sched_waking who or what does the waking. */
#pragma once

#include "common/base/interner.h"
#include "record/locks/trace/kernel_frames.h"

struct waking_sample {
    uint32_t flags; /* the tracepoint's common_flags */
    bool is_recorded;
    struct kernel_reading kernel; /* zeroed if there are no frames */
    bool in_kernel_thread;
};

/* Pure. */
enum waker_kind waker_kind_of(const struct waking_sample *sample);

/* The names of processes that are not recorded. A zeroed one is empty. */
struct outsiders {
    struct interner names;
    string_vector current;
    struct id_map current_by_pid;
};

void outsiders_deinit(struct outsiders *outsiders);
/* It lives as long as the outsiders do; NULL if the process has gone. */
const char *outsiders_name(struct outsiders *outsiders, uint32_t pid);
/* Has the names read again, as pids are reused. */
void outsiders_refresh(struct outsiders *outsiders);
