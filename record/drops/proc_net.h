/* The text of /proc/net. The parsers are pure, and take any text. */
#pragma once

#include "common/base/macros.h"
#include "record/drops/kernel/protocol.h"

/*
 * A counter of snmp, netstat or snmp6, under the name that nstat gives it, like "UdpRcvbufErrors".
 * NOT_MEASURED if the text has none such.
 */
uint64_t parse_net_counter(const char *text, const char *name);

struct udp_socket {
    struct net_address local, peer;
    uint16_t local_port, peer_port;
    uint64_t inode, drops;
};

/* A line of udp or udp6; false for any other. */
bool parse_udp_socket(const char *line, struct udp_socket *socket);

enum device_count {
    DEVICE_RECEIVE_ERRORS,
    DEVICE_RECEIVE_DROPS,
    DEVICE_RECEIVE_OVERRUNS,
    DEVICE_SEND_ERRORS,
    DEVICE_SEND_DROPS,
    DEVICE_COUNT_KINDS,
};

struct device_counts {
    char name[DEVICE_NAME_BYTES];
    uint64_t counts[DEVICE_COUNT_KINDS];
};

/* A line of dev; false for any other. */
bool parse_device_counts(const char *line, struct device_counts *device);
