/*
 * Shortens the stack copies of the CPU samples while the stacks are shallow. An open event's copy
 * size cannot change, so each has a twin with the short size, and one of the two stands by.
 */
#pragma once

#include "record/perf/copy_policy.h"
#include "record/session/session.h"

struct twin_sets {
    struct event_set *full_copies;
    struct event_set *short_copies;
};

/* A zeroed one has no twins. Set policy.short_bytes before adding any. */
struct short_copies {
    struct copy_policy policy;
    VECTOR(struct twin_sets) twins;
};

void short_copies_deinit(struct short_copies *copies);

/* Opens the twin of the set that `request` has made. */
MUST_CHECK struct error *short_copies_add_twin(struct short_copies *copies, struct session *session,
                                               struct event_request request,
                                               struct event_set *full_copies,
                                               struct event_set **twin);
/* Call for each unwound sample of those sets, with how much of its stack it needed. */
void short_copies_observe(struct short_copies *copies, size_t needed_bytes);
