/*
 * Runs in the kernel: counts the packets that are dropped or sent again. Those of the targets'
 * ports keep their addresses. Others in the targets' network namespaces are only counted.
 */
#include "record/drops/kernel/calls.bpf.h"

/* The kernel keeps its helpers that read memory for such licences. */
char licence[] SEC("license") = "Dual MIT/GPL";

#define TALLY_LIMIT 2048
#define LOOPBACK_INDEX 1
#define DESTINATION_FLAGS 1ul

/* Its arguments are plain numbers, and so may be of types that this file does not know. */
#define RAW_TRACEPOINT(name)         \
    int on_##name(__u64 *arguments); \
    SEC("raw_tp/" #name) int on_##name(__u64 *arguments)

MAP(tallies, BPF_MAP_TYPE_HASH, TALLY_LIMIT, struct drop_key, __u64);

struct drop_control control;

static __always_inline void tally(struct drop_key *key, __u64 count)
{
    if (!control.enabled || !count)
        return;
    key->epoch = control.epoch;
    __u64 *sum = bpf_map_lookup_elem(&tallies, key);
    if (!sum) {
        bpf_map_update_elem(&tallies, key, &(__u64){0}, BPF_NOEXIST);
        sum = bpf_map_lookup_elem(&tallies, key);
    }
    __sync_fetch_and_add(sum ?: &control.uncounted, count);
}

static __always_inline void name_flow(struct drop_key *key, const struct flow *flow)
{
    key->local = flow->local;
    key->peer = flow->peer;
    key->local_port = flow->local_port;
    key->peer_port = flow->peer_port;
    key->protocol = flow->protocol;
    key->namespace_inode = flow->namespace_inode;
}

/* A packet that is on its way out, or in TCP's hands, has a device only in its route. */
static __always_inline const struct net_device___net *device_of(const struct sk_buff___net *packet)
{
    const struct net_device___net *device = BPF_CORE_READ(packet, dev);
    if (BPF_CORE_READ(device, nd_net.net, ns.inum))
        return device;
    const struct dst_entry___net *route =
        (const void *)(BPF_CORE_READ(packet, _skb_refdst) & ~DESTINATION_FLAGS);
    return BPF_CORE_READ(route, dev);
}

/* Only on loopback can both ends be here. The receiver then comes first. */
static __always_inline __u32 find_either_owner(struct flow *flow, bool has_arrived, bool loops)
{
    const __u32 pid = has_arrived || loops ? find_owner(flow) : 0;
    if (pid || (has_arrived && !loops))
        return pid;
    flow_reverse(flow);
    return find_owner(flow);
}

static __always_inline bool records_everyone(void)
{
    const struct roster_rules *rules = only_entry(&roster_rules);
    return rules && rules->scope == ROSTER_EVERYONE;
}

static __always_inline const struct sock___net *receiver_of(const __u64 *arguments)
{
    const struct trace_event_raw_kfree_skb___net *event = 0;
    return bpf_core_field_exists(event->rx_sk) ? (const void *)opaque(arguments[3]) : 0;
}

/* A socket's first datagram gives it its port, and may be dropped before that call returns. */
static __always_inline void claim_if_sending(const struct sock___net *socket)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const __u32 pid = socket ? target_pid(task) : 0;
    if (pid && socket_of_call(task, (const void *)bpf_task_pt_regs(task)) == socket)
        claim_socket(socket, pid);
}

/* It does not load before Linux 5.17, which gives no reasons. */
RAW_TRACEPOINT(kfree_skb)
{
    const struct sk_buff___net *packet = (const void *)arguments[0];
    const struct sock___net *receiver = receiver_of(arguments);
    const struct sock___net *sender = BPF_CORE_READ(packet, sk);
    struct drop_key key = {.location = arguments[1], .reason = (__u32)arguments[2]};
    if (key.reason <
        bpf_core_enum_value(enum skb_drop_reason___net, SKB_DROP_REASON_NOT_SPECIFIED___net))
        return 0;
    const struct net_device___net *device = device_of(packet);
    struct flow flow = {0};
    if (!flow_of_socket(receiver ?: sender, &flow) && !device)
        return 0;
    if (device && !receiver)
        flow.namespace_inode = BPF_CORE_READ(device, nd_net.net, ns.inum);
    claim_if_connecting(sender);
    claim_if_sending(sender);
    if (!bpf_map_lookup_elem(&namespaces, &flow.namespace_inode) && !records_everyone())
        return 0;

    const int arrival = BPF_CORE_READ(packet, skb_iif);
    const bool loops = (arrival ?: BPF_CORE_READ(device, ifindex)) == LOOPBACK_INDEX;
    flow.protocol = 0;
    if (flow_of_packet(packet, &flow))
        key.pid = find_either_owner(&flow, arrival, loops);
    key.protocol = flow.protocol;
    if (key.pid)
        name_flow(&key, &flow);
    if (key.pid && flow.protocol == IPPROTO_UDP &&
        BPF_CORE_READ(receiver, __sk_common.skc_num) == flow.local_port)
        key.limit = BPF_CORE_READ(receiver, sk_rcvbuf);
    if (device)
        BPF_CORE_READ_STR_INTO(&key.device, device, name);
    tally(&key, 1);
    return 0;
}

static __always_inline void count_retransmission(const struct sock___net *socket, __u64 segments)
{
    struct flow flow = {.protocol = IPPROTO_TCP};
    struct drop_key key = {.event = DROP_RETRANSMITTED};
    if (!flow_of_socket(socket, &flow))
        return;
    key.pid = find_owner(&flow);
    name_flow(&key, &flow);
    if (key.pid)
        tally(&key, segments);
}

/* Newer kernels also tell of attempts that failed. */
RAW_TRACEPOINT(tcp_retransmit_skb)
{
    const struct trace_event_raw_tcp_retransmit_skb___net *event = 0;
    const struct sk_buff___net *packet = (const void *)arguments[1];
    const struct tcp_skb_cb___net *block = (const void *)packet + bpf_core_field_offset(packet->cb);
    claim_if_connecting((const void *)arguments[0]);
    if (!bpf_core_field_exists(event->err) || !(int)opaque(arguments[2]))
        count_retransmission((const void *)arguments[0], BPF_CORE_READ(block, tcp_gso_segs) ?: 1);
    return 0;
}

RAW_TRACEPOINT(tcp_retransmit_synack)
{
    count_retransmission((const void *)arguments[1], 1);
    return 0;
}

/* No tracepoint tells of a connection that finds the queue full, but the listener counts it. */
static long read_listener(void *map, const __u64 *address, struct listener *listener, void *unused)
{
    const struct sock___net *socket = (const void *)*address;
    const __u32 drops = BPF_CORE_READ(socket, sk_drops.counter);
    struct flow flow = {0};
    struct drop_key key = {.event = DROP_NOT_ACCEPTED,
                           .pid = listener->pid,
                           .limit = BPF_CORE_READ(socket, sk_max_ack_backlog)};
    const __s32 growth = drops - listener->drops;
    if (growth <= 0 || !flow_of_whole_socket(socket, &flow))
        return 0;
    listener->drops = drops;
    name_flow(&key, &flow);
    tally(&key, growth);
    return 0;
}

/* The recorder runs this. */
int read_listeners(void *context);
SEC("raw_tp") int read_listeners(void *context)
{
    bpf_for_each_map_elem(&listeners, read_listener, 0, 0);
    return 0;
}

RAW_TRACEPOINT(inet_sock_set_state)
{
    const __u64 address = arguments[0];
    const struct sock___net *socket = (const void *)address;
    const int from = (int)arguments[1], to = (int)arguments[2];
    if (from == TCP_LISTEN) {
        struct listener *listener = bpf_map_lookup_elem(&listeners, &address);
        if (listener)
            read_listener(0, &address, listener, 0);
        bpf_map_delete_elem(&listeners, &address);
        return 0; /* Its claim stays, for the connections that it accepted. */
    }
    const __u32 pid = to == TCP_SYN_SENT ? target_pid(bpf_get_current_task_btf()) : 0;
    if (pid)
        bpf_map_update_elem(&connecting, &address, &pid, BPF_ANY);
    if (from == TCP_SYN_SENT) {
        claim_if_connecting(socket);
        bpf_map_delete_elem(&connecting, &address);
    }
    if (to == TCP_CLOSE)
        release_socket(socket, false);
    return 0;
}

/* The recorder runs this once over all open files, for the sockets from before. */
int on_census(struct bpf_iter__task_file___net *context);
SEC("iter/task_file") int on_census(struct bpf_iter__task_file___net *context)
{
    struct task_struct *task = context->task;
    const struct file___net *file = context->file;
    const __u32 pid = task && file ? target_pid(task) : 0;
    const struct sock___net *socket = pid ? socket_of_file(file) : 0;
    if (socket)
        claim_socket(socket, pid);
    return 0;
}
