/* The events that the kernel names alike on every CPU: hardware, software and cache. */
#pragma once

#include "common/cli/suggest.h"
#include "common/format/records.h"

struct generic_event {
    const char *name;
    const char *alias; /* or NULL */
    uint32_t type;
    uint64_t config;
    enum event_role role;
};

/* By name or alias, in either case; or NULL. */
const struct generic_event *generic_event_find(const char *name);
/* As in a perf_event_attr; or NULL. */
const struct generic_event *generic_event_of(uint32_t type, uint64_t config);
/* All in turn; NULL after the last. */
const struct generic_event *generic_event_at(size_t index);
void generic_events_offer(struct suggestion *suggestion);
