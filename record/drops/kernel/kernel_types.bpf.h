/* The members of the kernel's network types that are read. libbpf ignores the names' endings. */
#pragma once

#include "record/bpf/kernel_types.bpf.h"

#define AF_INET 2
#define AF_INET6 10
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define TCP_SYN_SENT 2
#define TCP_CLOSE 7
#define TCP_LISTEN 10

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common___net {
    unsigned int inum;
};

struct net___net {
    struct ns_common___net ns;
};

struct in6_addr___net {
    __u32 words[4];
};

struct sock_common___net {
    __be32 skc_daddr, skc_rcv_saddr;
    __be16 skc_dport;
    __u16 skc_num;
    unsigned short skc_family;
    unsigned char skc_state;
    struct {
        struct net___net *net;
    } skc_net;
    struct in6_addr___net skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock___net {
    struct sock_common___net __sk_common;
    struct {
        int counter;
    } sk_drops;
    int sk_rcvbuf;
    __u32 sk_max_ack_backlog;
    __u16 sk_protocol;
};

struct socket___net {
    struct sock___net *sk;
};

struct inode___net {
    unsigned short i_mode;
};

struct file___net {
    struct inode___net *f_inode;
    struct socket___net *private_data;
};

struct fdtable___net {
    unsigned int max_fds;
    struct file___net **fd;
};

struct files_struct___net {
    struct fdtable___net *fdt;
};

struct task_struct___net {
    struct files_struct___net *files;
};

struct net_device___net {
    char name[16];
    int ifindex;
    struct {
        struct net___net *net;
    } nd_net;
};

struct dst_entry___net {
    struct net_device___net *dev;
};

struct sk_buff___net {
    struct net_device___net *dev;
    struct sock___net *sk;
    char cb[48];
    unsigned long _skb_refdst;
    int skb_iif;
    __be16 protocol;
    __u16 network_header;
    unsigned char *head;
};

struct tcp_skb_cb___net {
    __u16 tcp_gso_segs;
};

/* These two say which arguments the tracepoints have. */
struct trace_event_raw_kfree_skb___net {
    void *rx_sk;
};

struct trace_event_raw_tcp_retransmit_skb___net {
    int err;
};

struct bpf_iter__task_file___net {
    struct task_struct *task;
    struct file___net *file;
};

#pragma clang attribute pop

enum skb_drop_reason___net {
    SKB_DROP_REASON_NOT_SPECIFIED___net
};
