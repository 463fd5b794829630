/* The drops of one interval, as they are gathered for its record. A zeroed batch is empty. */
#pragma once

#include "common/format/network_records.h"
#include "record/drops/kernel/protocol.h"

struct drop_batch {
    VECTOR(struct packet_drop) drops;
    struct arena texts;
    uint64_t uncounted;
    uint64_t sent_segments, packets; /* either may be NOT_MEASURED */
};

void drop_batch_deinit(struct drop_batch *batch);
void drop_batch_reset(struct drop_batch *batch);

/* Like "10.0.0.1:80", "[::1]:80", "*:80" or "10.0.0.1". Empty if neither part is known. */
const char *drop_batch_endpoint(struct drop_batch *batch, struct net_address address,
                                uint16_t port);
