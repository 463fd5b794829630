/* What the whole machine asked of each disk, within a query's --time. */
#pragma once

#include "common/io/flows.h"

struct disk_usage {
    const char *name;
    uint32_t host;       /* an input's first_of_host */
    uint64_t watched_ns; /* idle time included */
    uint64_t busy_ns;
    struct disk_requests requests[IO_OPERATION_COUNT];
};

struct disk_usages {
    VECTOR(struct disk_usage) disks; /* those that had requests, the one with most time first */
    uint64_t watched_ns;             /* on the host that was watched longest */

    struct interner names; /* private */
};

/* An ERROR_NO_DATA if no disks were watched. It needs disk_usages_deinit() even then. */
MUST_CHECK struct error *disk_usages_init(struct disk_usages *usages, const struct query *query);
void disk_usages_deinit(struct disk_usages *usages);
#define AUTO_DISK_USAGES CLEANUP(disk_usages_deinit)

/* Over all operations. */
struct disk_requests disk_total(const struct disk_usage *disk);
/* The share of the time with any request under way, and their mean number. */
double disk_busy_pct(const struct disk_usage *disk);
double disk_queue_depth(const struct disk_usage *disk);

/* Whether one of the flows' `requests` went to this disk. */
bool disk_served(const struct disk_usage *disk, const struct io_flows *flows,
                 const struct io_flow *flow);
