#include "common/drops/causes.h"

#include "common/code/instruction.h"
#include "common/format/network_records.h"

#include <netinet/in.h>

/* The first that matches holds. */
static const struct drop_cause causes[] = {
    {"receive-buffer", REASON_FULL_BUFFER " SOCKET_BACKLOG TCP_ZEROWINDOW TCP_OFO_DROP TCP_OFO_Q*",
     0, DROP_LOSES_DATA, "the socket's receive buffer was full",
     "For bursts, enlarge it with SO_RCVBUF, which net.core.rmem_max caps. If the reader is too "
     "slow on average, read more at a time (recvmmsg), or on several sockets (SO_REUSEPORT)."},
    {"listen-queue", REASON_LISTEN_OVERFLOW, 0, DROP_DELAYS_CONNECTION, "the listen queue was full",
     "Each such client waits a second or more before it tries again. Give listen() a larger "
     "backlog, which net.core.somaxconn caps, and accept all that wait before serving any."},
    {"retransmission", REASON_RETRANSMIT, 0, DROP_IS_RESENDING, "no acknowledgement came in time",
     "Segments are lost or delayed on the way. Look for drops at the peer and for a full or faulty "
     "link between (ip -s link, mtr). If the link is full, pace the sender (SO_MAX_PACING_RATE)."},
    {"filter", "NETFILTER_DROP SOCKET_FILTER TC_INGRESS TC_EGRESS XDP BPF_CGROUP* XFRM* SECURITY*",
     0, DROP_LOSES_DATA, "a firewall rule or a filter refused them",
     "If that is not intended, find the rule by its counter (nft list ruleset, iptables -nvL, tc "
     "-s filter show). A full table of connection tracking looks the same: see dmesg."},
    {"send-queue", "QDISC* FQ_* CAKE_* FULL_RING SEND_BUFFER", 0, DROP_LOSES_DATA,
     "the queue of the outgoing device was full",
     "The program sends faster than the link or its shaper takes. Pace it; for bursts, lengthen "
     "the queue (tc -s qdisc show, ip link set txqueuelen)."},
    {"cpu-backlog", "CPU_BACKLOG", 0, DROP_LOSES_DATA, "a CPU's queue of arrivals was full",
     "Raise net.core.netdev_max_backlog, or spread the packets over more CPUs (RSS, rps_cpus)."},
    {"memory", "PROTO_MEM NOMEM PFMEMALLOC", 0, DROP_LOSES_DATA,
     "the kernel had no memory to spare for them",
     "Compare /proc/net/sockstat with net.ipv4.tcp_mem and udp_mem, and look at the cgroup's "
     "memory limit."},
    {"device", "DEVICE_DROP DEVICE_OVERRUN", 0, DROP_LOSES_DATA, "the device dropped them",
     "ethtool -S says why. If its ring was full, enlarge that with ethtool -G. Packets of a "
     "protocol that nobody here speaks count too, and do no harm."},
    {"damage", "DEVICE_ERROR TCP_CSUM UDP_CSUM IP_CSUM ICMP_CSUM IP_INHDR PKT_TOO_SMALL", 0,
     DROP_LOSES_DATA, "they were damaged",
     "Check the cable and the port (ethtool -S), and try without offloading (ethtool -K)."},
    {"size", "PKT_TOO_BIG FRAG_*", 0, DROP_LOSES_DATA,
     "they were too large for the link, or lost a fragment",
     "Keep datagrams within the path's MTU (tracepath shows it), or make the MTUs agree."},
    {"neighbour", "NEIGH_*", 0, DROP_LOSES_DATA, "the next hop did not answer ARP or its like",
     "Check that the peer or gateway is up (ip neigh), and that the table has room "
     "(net.ipv4.neigh.default.gc_thresh3)."},
    {"route", "IP_OUTNOROUTES IP_INNOROUTES IP_RPFILTER IP_INADDRERRORS", 0, DROP_LOSES_DATA,
     "no route fitted",
     "Check both directions with ip route get, and rp_filter where they differ."},
    {"closed-port", "NO_SOCKET", IPPROTO_UDP, DROP_LOSES_DATA, "no socket had that port",
     "Check the port, and that the receiver starts before the sender and ends after it."},
    {"routine",
     "NO_SOCKET SOCKET_CLOSE QUEUE_PURGE OTHERHOST UNHANDLED_PROTO IPV6DISABLED IPV6_NDISC* "
     "TCP_OLD* TCP_TOO_OLD* TCP_OFOMERGE TCP_CLOSE TCP_RESET TCP_FLAGS TCP_ABORT* TCP_RFC7323* "
     "TCP_INVALID* TCP_OVERWINDOW",
     0, DROP_IS_HARMLESS, "they were duplicates, came after a close, or were meant for nobody here",
     "Nothing is needed: a healthy machine has these."},
    {"unexplained", "NOT_SPECIFIED", 0, DROP_IS_HARMLESS,
     "of something that the kernel does not say",
     "Most of these are no losses. The function that freed them is the only clue."},
    {"other", "*", 0, DROP_LOSES_DATA, "of a rare fault",
     "The kernel describes the reason in include/net/dropreason-core.h."},
};

const struct drop_cause *drop_cause_of(const char *reason, uint32_t protocol)
{
    const struct drop_cause *cause = causes;
    while (!word_is_among(reason, cause->reasons) ||
           (cause->protocol && cause->protocol != protocol))
        cause++;
    return cause;
}
