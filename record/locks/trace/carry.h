/* A thread's state outlasts a segment, and so may its wait. */
#pragma once

#include "record/locks/trace/tables.h"

/* As a segment begins. The thread must have nothing pending but its wait. */
void thread_carry_ids(struct traced_thread *thread, struct tracker *tracker);
/* The part before this time has been booked. */
void wait_restart(struct pending_wait *wait, uint64_t time_ns);
/* For how long it has been in a wait that holds it up, through however many segments; or 0. */
uint64_t thread_held_up_ns(const struct traced_thread *thread, uint64_t time_ns);
