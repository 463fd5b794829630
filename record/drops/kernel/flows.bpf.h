/* The addresses and ports of a socket or a packet. Nothing else of a packet is read. */
#pragma once

#include "record/drops/kernel/kernel_types.bpf.h"
#include "record/drops/kernel/protocol.h"

#include <bpf/bpf_endian.h>

#define ETHERNET_IPV4 0x0800
#define ETHERNET_IPV6 0x86dd
#define FRAGMENT_OFFSET_MASK 0x1fff

/* A packet's flow is as its receiver sees it. */
struct flow {
    struct net_address local, peer;
    __u16 local_port, peer_port;
    __u32 protocol;
    __u32 namespace_inode;
};

static __always_inline struct net_address map_ipv4(__be32 address)
{
    return (struct net_address){{0, 0, address ? bpf_htonl(0xffff) : 0, address}};
}

static __always_inline void flow_reverse(struct flow *flow)
{
    *flow = (struct flow){flow->peer,       flow->local,    flow->peer_port,
                          flow->local_port, flow->protocol, flow->namespace_inode};
}

/* It may be a request or in TIME_WAIT, which have only the common part. The protocol is kept. */
static __always_inline bool flow_of_socket(const struct sock___net *socket, struct flow *flow)
{
    const struct sock_common___net *common = (const void *)socket;
    const __u16 kind = BPF_CORE_READ(common, skc_family);
    if (kind == AF_INET) {
        flow->local = map_ipv4(BPF_CORE_READ(common, skc_rcv_saddr));
        flow->peer = map_ipv4(BPF_CORE_READ(common, skc_daddr));
    } else if (kind == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
        bpf_core_read(&flow->local, sizeof(flow->local), &common->skc_v6_rcv_saddr);
        bpf_core_read(&flow->peer, sizeof(flow->peer), &common->skc_v6_daddr);
    } else {
        return false;
    }
    flow->local_port = BPF_CORE_READ(common, skc_num);
    flow->peer_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
    flow->namespace_inode = BPF_CORE_READ(common, skc_net.net, ns.inum);
    return true;
}

struct ipv4_header {
    __u8 version_and_words, service;
    __be16 length, id, fragment;
    __u8 hops, protocol;
    __be16 checksum;
    __be32 source, destination;
};

struct ipv6_header {
    __u8 version, label[3];
    __be16 length;
    __u8 protocol, hops;
    struct net_address source, destination;
};

/* These two return the size of the header; or 0 if no ports follow it. */
static __always_inline __u32 read_ipv4(const void *start, struct flow *flow)
{
    struct ipv4_header header;
    if (bpf_probe_read_kernel(&header, sizeof(header), start) || header.version_and_words >> 4 != 4)
        return 0;
    flow->local = map_ipv4(header.destination);
    flow->peer = map_ipv4(header.source);
    flow->protocol = header.protocol;
    return bpf_ntohs(header.fragment) & FRAGMENT_OFFSET_MASK ? 0
                                                             : (header.version_and_words & 15) * 4;
}

static __always_inline __u32 read_ipv6(const void *start, struct flow *flow)
{
    struct ipv6_header header;
    if (bpf_probe_read_kernel(&header, sizeof(header), start) || header.version >> 4 != 6)
        return 0;
    flow->local = header.destination;
    flow->peer = header.source;
    flow->protocol = header.protocol;
    return sizeof(header);
}

/* False unless it is of TCP or UDP, and has ports. */
static __always_inline bool flow_of_packet(const struct sk_buff___net *packet, struct flow *flow)
{
    const void *start = BPF_CORE_READ(packet, head) + BPF_CORE_READ(packet, network_header);
    const __u16 type = bpf_ntohs(BPF_CORE_READ(packet, protocol));
    const __u32 header_bytes = type == ETHERNET_IPV4   ? read_ipv4(start, flow)
                               : type == ETHERNET_IPV6 ? read_ipv6(start, flow)
                                                       : 0;
    __be16 ports[2];
    if (!header_bytes || (flow->protocol != IPPROTO_TCP && flow->protocol != IPPROTO_UDP) ||
        bpf_probe_read_kernel(ports, sizeof(ports), start + header_bytes))
        return false;
    flow->peer_port = bpf_ntohs(ports[0]);
    flow->local_port = bpf_ntohs(ports[1]);
    return true;
}
