/* The records on lost packets. */
#pragma once

#include "common/format/schema.h"

enum {
    RECORD_DROPS = 124
};

/* Most reasons are the kernel's, without SKB_DROP_REASON_. These have other sources too. */
#define REASON_FULL_BUFFER "SOCKET_RCVBUFF"
#define REASON_LISTEN_OVERFLOW "TCP_LISTEN_OVERFLOW"
#define REASON_RETRANSMIT "TCP_RETRANSMIT"

enum drop_source {
    DROPS_TRACED,
    DROPS_COUNTED, /* by /proc alone */
};

/* Texts that are not known are empty. */
struct packet_drop {
    const char *reason;
    uint64_t count;
    uint32_t stack;      /* of the kernel's function that dropped them; or 0 */
    const char *counter; /* the one that they were read from */
    const char *device;
    uint32_t protocol; /* IP's number; or 0 */
    const char *local, *peer;
    uint32_t thread; /* the first of the socket's process; 0 unless it is a target's */
    uint64_t limit;  /* of the receive buffer in bytes, or of the listen queue; or 0 */
};

/* One for each interval that was watched, even if nothing was lost. */
struct drops_record {
    uint64_t from_ns, to_ns;
    enum drop_source source;
    uint64_t uncounted;
    /* In the namespaces; either may be NOT_MEASURED. The second is of TCP and UDP, in and out. */
    uint64_t sent_segments, packets;
    LIST(struct packet_drop) drops;
};

extern const struct schema drops_schema;
