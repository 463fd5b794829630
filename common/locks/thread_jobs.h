/*
 * Which threads do the same job: those whose names differ only in digits, and that sleep under the
 * same stack. A thread that never sleeps goes by the function in which it starts.
 */
#pragma once

#include "common/locks/catalog.h"

struct thread_job {
    const char *name;     /* of its threads, with * for the digits if they differ */
    const char *process;  /* likewise */
    const char *function; /* that tells it from the other jobs; or NULL */
    uint32_t thread_count;
    uint32_t pid; /* 0 if there are several */
};

struct thread_jobs {
    VECTOR(struct thread_job) jobs;
    u32_vector job_of_thread;
    u64_vector sampled_ns; /* by thread: CPU time, as the filters leave it */
    struct interner names;
};

void thread_jobs_init(struct thread_jobs *jobs, struct lock_catalog *catalog);
void thread_jobs_deinit(struct thread_jobs *jobs);
