/* A thread's state outlasts a segment, and so may its wait. */
#pragma once

#include "record/locks/trace/tables.h"

/* As a segment begins. The thread must have nothing pending but its wait. */
void thread_carry_ids(struct traced_thread *thread, struct tracker *tracker);
/* The part before this time has been booked. */
void wait_restart(struct pending_wait *wait, uint64_t time_ns);
/* Shows the wait that it sleeps in, through however many segments. */
void thread_show_sleep(const struct traced_thread *thread, uint64_t time_ns,
                       struct wait_observer observer);
