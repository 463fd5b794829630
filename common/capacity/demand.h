/* What a recorded program asked of disks and of the network, to set beside a load test. */
#pragma once

#include "common/capacity/limits.h"
#include "common/io/flows.h"

enum traffic_kind {
    TRAFFIC_READ, /* from storage, so without what the page cache served */
    TRAFFIC_WRITTEN,
    TRAFFIC_SENT, /* by the whole machine */
    TRAFFIC_RECEIVED,
    TRAFFIC_KIND_COUNT
};

struct traffic {
    double bytes, seconds;
    double peak_bytes_per_s; /* over a second or more; NAN if there was none */
    double recent_bytes, recent_seconds;
};

/* All is private. */
struct demand {
    const struct query *query;
    struct traffic traffic[TRAFFIC_KIND_COUNT];
    struct io_flows flows;
    double flow_seconds; /* 0 unless each of the program's recordings has its calls */
    const bool *is_test;
    bool *has_calls;
};

/* `is_test` says for each input whether it is a load test, and so not the program's. */
void demand_init(struct demand *demand, const struct query *query, const bool *is_test);
void demand_deinit(struct demand *demand);

bool demand_has_calls(const struct demand *demand);
struct limit_use demand_on(const struct demand *demand, const struct limit *limit);
