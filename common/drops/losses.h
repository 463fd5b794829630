/* The lost packets that a query's filters leave, summed by reason, place and socket. */
#pragma once

#include "common/base/interner.h"
#include "common/drops/causes.h"
#include "common/format/network_records.h"
#include "common/query/query.h"

/* A text that is not known is NULL. */
struct loss_key {
    const char *reason, *where, *device, *local, *peer;
    uint32_t protocol;
    uint32_t process; /* its first thread; 0 if it is only known to be in a target's namespace */
};

struct loss {
    struct loss_key key;
    const struct drop_cause *cause;
    double count; /* --time takes a share of an interval's */
    uint64_t limit;
};

struct losses {
    VECTOR(struct loss) all; /* the targets' own, then the namespaces', then the harmless */
    uint64_t watched_ns;
    double uncounted;
    double sent_segments, packets; /* in the namespaces; NAN if not measured */
    bool is_counted;               /* any of it by /proc alone */
    struct interner texts, keys;
};

enum loss_grouping {
    LOSSES_BY_SOCKET,
    LOSSES_BY_REASON,
};

/* An ERROR_NO_DATA if they were not watched. It must be deinitialised then too. */
MUST_CHECK struct error *losses_init(struct losses *losses, const struct query *query,
                                     enum loss_grouping grouping);
void losses_deinit(struct losses *losses);
#define AUTO_LOSSES CLEANUP(losses_deinit)
