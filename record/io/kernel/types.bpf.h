/* What these programs read of the kernel's files, sockets and disks. */
#pragma once

#include "record/bpf/files.bpf.h"

#define S_IFMT 0170000
#define S_IFREG 0100000
#define S_IFSOCK 0140000
#define FMODE_WRITE 2
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_DGRAM 2

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct in6_addr___io {
    int unused;
};

struct sock_common___io {
    __u32 skc_daddr, skc_rcv_saddr;
    __u16 skc_dport, skc_family;
    struct in6_addr___io skc_v6_daddr, skc_v6_rcv_saddr;
};

struct inet_sock___io {
    __u16 inet_sport;
};

struct socket___io {
    short type;
    void *sk;
};

struct unix_address {
    int len;
    struct sockaddr_un___io {
        int unused;
    } name[0];
};

struct unix_sock {
    struct unix_address *addr;
    void *peer;
};

struct gendisk {
    char disk_name[32];
};

struct block_device {
    struct gendisk *bd_disk;
};

struct bio {
    struct block_device *bi_bdev;
};

struct request {
    unsigned int cmd_flags;
    struct bio *bio;
    __u64 start_time_ns;
};

#pragma clang attribute pop
