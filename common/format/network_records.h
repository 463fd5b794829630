/* The records on lost packets, and on what a disk or a link can do. */
#pragma once

#include "common/format/schema.h"

enum {
    RECORD_DROPS = 124,
    RECORD_LOAD_TEST,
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

enum load_test {
    LOAD_SEQUENTIAL_READ,
    LOAD_SEQUENTIAL_WRITE,
    LOAD_RANDOM_READ,
    LOAD_RANDOM_WRITE,
    LOAD_SINGLE_READ,
    LOAD_SYNC,
    LOAD_SEND,
    LOAD_RECEIVE,
    LOAD_TEST_COUNT
};

/* Like "sequential-read". */
extern const char *const load_test_names[LOAD_TEST_COUNT];

/* Any measurement may be NOT_MEASURED. */
struct load_test_record {
    enum load_test test;
    const char *target;          /* a directory's whole path, or HOST:PORT */
    const char *place;           /* the disk, like "sda", or the peer's address; or empty */
    uint64_t device;             /* the directory's st_dev; or 0 */
    const char *tool;            /* with its version */
    uint64_t block_bytes, depth; /* of a disk's requests, and how many were under way; or 0 */
    uint64_t duration_ns, bytes, operations;
    uint64_t p50_ns, p99_ns;
    uint64_t retransmissions;
};

extern const struct schema drops_schema, load_test_schema;
