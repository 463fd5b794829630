/*
 * Which ports are the targets'. A packet is mostly dropped in an interrupt, and often before its
 * socket is looked up, so the targets claim their ports beforehand, as they bind and connect.
 */
#pragma once

#include "record/bpf/roster.bpf.h"
#include "record/drops/kernel/flows.bpf.h"

#define CLAIM_LIMIT 65536
#define SOCKET_LIMIT 8192
#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_SOCKET 0140000

struct port_claim {
    struct net_address address;
    __u32 namespace_inode, protocol;
    __u16 port, peer_port; /* the second is 0 for a socket that takes any peer */
};

struct listener {
    __u32 pid;
    __u32 drops; /* the socket's own count, when it was last read */
};

#define MAP(name, kind, entries, key_type, value_type) \
    struct {                                           \
        __uint(type, kind);                            \
        __uint(max_entries, entries);                  \
        __type(key, key_type);                         \
        __type(value, value_type);                     \
    } name SEC(".maps")

/* The values of the first two are pids. A socket that connects has no port until it is under way.
 */
MAP(claims, BPF_MAP_TYPE_LRU_HASH, CLAIM_LIMIT, struct port_claim, __u32);
MAP(connecting, BPF_MAP_TYPE_LRU_HASH, SOCKET_LIMIT, __u64, __u32);
MAP(listeners, BPF_MAP_TYPE_HASH, SOCKET_LIMIT, __u64, struct listener);
MAP(namespaces, BPF_MAP_TYPE_LRU_HASH, SOCKET_LIMIT, __u32, __u32);

static __always_inline struct port_claim claim_of(const struct flow *flow)
{
    return (struct port_claim){flow->local, flow->namespace_inode, flow->protocol, flow->local_port,
                               flow->peer_port};
}

/* The pid, or 0. If its socket takes any peer, the flow loses the peer's port, which is chance. */
static __always_inline __u32 find_owner(struct flow *flow)
{
    struct port_claim claim = claim_of(flow);
    const __u32 *pid = bpf_map_lookup_elem(&claims, &claim);
    if (pid)
        return *pid;
    claim.peer_port = 0;
    pid = bpf_map_lookup_elem(&claims, &claim);
    claim.address = (struct net_address){0};
    if (!pid)
        pid = bpf_map_lookup_elem(&claims, &claim);
    if (!pid)
        return 0;
    flow->peer_port = 0;
    return *pid;
}

static __always_inline bool flow_of_whole_socket(const struct sock___net *socket, struct flow *flow)
{
    flow->protocol = BPF_CORE_READ(socket, sk_protocol);
    return (flow->protocol == IPPROTO_TCP || flow->protocol == IPPROTO_UDP) &&
           flow_of_socket(socket, flow) && flow->local_port;
}

static __always_inline void claim_socket(const struct sock___net *socket, __u32 pid)
{
    struct flow flow = {0};
    if (!pid || !flow_of_whole_socket(socket, &flow))
        return;
    const __u64 address = (__u64)socket;
    if (BPF_CORE_READ(socket, __sk_common.skc_state) == TCP_LISTEN)
        bpf_map_update_elem(&listeners, &address,
                            &(struct listener){pid, BPF_CORE_READ(socket, sk_drops.counter)},
                            BPF_NOEXIST);
    const struct port_claim claim = claim_of(&flow);
    if (find_owner(&flow) == pid)
        return;
    bpf_map_update_elem(&claims, &claim, &pid, BPF_ANY);
    bpf_map_update_elem(&namespaces, &flow.namespace_inode, &pid, BPF_ANY);
}

static __always_inline void claim_if_connecting(const struct sock___net *socket)
{
    const __u64 address = (__u64)socket;
    const __u32 *pid = bpf_map_lookup_elem(&connecting, &address);
    if (pid)
        claim_socket(socket, *pid);
}

/* With `all`, another program has taken the port, so no claim on it holds any longer. */
static __always_inline void release_socket(const struct sock___net *socket, bool all)
{
    struct flow flow = {0};
    if (!flow_of_whole_socket(socket, &flow))
        return;
    struct port_claim claim = claim_of(&flow);
    bpf_map_delete_elem(&claims, &claim);
    if (!all)
        return;
    claim.peer_port = 0;
    bpf_map_delete_elem(&claims, &claim);
    claim.address = (struct net_address){0};
    bpf_map_delete_elem(&claims, &claim);
}

static __always_inline const struct sock___net *socket_of_file(const struct file___net *file)
{
    const bool is_socket =
        (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_SOCKET;
    return is_socket ? BPF_CORE_READ(file, private_data, sk) : 0;
}

static __always_inline const struct sock___net *socket_of_descriptor(struct task_struct *task,
                                                                     __u32 fd)
{
    const struct task_struct___net *holder = (const void *)task;
    const struct fdtable___net *table = BPF_CORE_READ(holder, files, fdt);
    const struct file___net *file = 0;
    if (fd < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
    return file ? socket_of_file(file) : 0;
}

/* Its pid; or 0 if it is not recorded. */
static __always_inline __u32 target_pid(struct task_struct *task)
{
    const struct roster_rules *rules = only_entry(&roster_rules);
    return rules && is_on_roster(task, rules) ? pid_of(task) : 0;
}
