/* What drops.bpf.c and the recorder agree on. Keys have no padding, as they are hashed. */
#pragma once

#include <linux/types.h>

#define DEVICE_NAME_BYTES 16

/* IPv4 is mapped into IPv6. All zeros stands for any. */
struct net_address {
    __u32 words[4];
};

enum drop_event {
    DROP_FREED, /* with the kernel's reason */
    DROP_RETRANSMITTED,
    DROP_NOT_ACCEPTED,
};

/* The key of the map `tallies`, whose values are counts of 64 bits. */
struct drop_key {
    __u64 location; /* a return address in the kernel; or 0 */
    __u32 epoch;
    __u32 event;
    __u32 reason;
    __u32 namespace_inode;
    __u32 pid;   /* whose socket it was; 0 if no target's */
    __u32 limit; /* of the buffer in bytes, or of the listen queue; or 0 */
    __u32 protocol;
    __u16 local_port, peer_port; /* 0 if unknown, or if many are taken together */
    struct net_address local, peer;
    char device[DEVICE_NAME_BYTES];
};

/* The only global of the programs. */
struct drop_control {
    __u64 uncounted; /* for want of room in `tallies` */
    __u32 epoch;     /* the recorder raises it, and then takes out the tallies of those before */
    __u32 enabled;
};
