/* The names that the CPU's vendor gives its core events, from libpfm4, if the build has that. */
#pragma once

#include "common/base/error.h"

struct vendor_encoding {
    uint32_t type;
    uint64_t config, config1;
};

/* NULL if there are names for this CPU; else the cause. */
MUST_CHECK struct error *vendor_events_require(void);
/*
 * Of a name like "BR_MISP_RETIRED.ALL_BRANCHES" or "uops_issued:any:c=1". system_code is ENOENT if
 * no such event is known, and not if only its masks or settings are wrong.
 */
MUST_CHECK struct error *vendor_event_encode(const char *name, struct vendor_encoding *encoding);

typedef void event_name_visitor(void *context, const char *name, const char *description);
/* Each event with each of its masks, in lower case. */
void vendor_events_each(event_name_visitor *visit, void *context);
