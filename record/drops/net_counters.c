#include "record/drops/net_counters.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "record/drops/proc_net.h"
#include "record/drops/udp_sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

#define TEXT_LIMIT_BYTES (64 * MIB)

enum net_file {
    FILE_SNMP,
    FILE_NETSTAT,
    FILE_SNMP6,
    FILE_DEV,
    FILE_UDP,
    FILE_UDP6,
    FILE_COUNT
};
static const char *const file_names[FILE_COUNT] = {"snmp", "netstat", "snmp6",
                                                   "dev",  "udp",     "udp6"};

enum {
    SENT_SEGMENTS,
    LISTEN_DROPS,
    UDP_OVERFLOWS,
    UDP6_OVERFLOWS
};

/* The reasons are those that newer kernels give for the same drops. The rest is traffic. */
static const struct counted_drop {
    const char *counter;
    const char *reason;
    uint32_t protocol;
} counted[] = {
    [SENT_SEGMENTS] = {"TcpOutSegs"},
    [LISTEN_DROPS] = {"TcpExtListenDrops", REASON_LISTEN_OVERFLOW, IPPROTO_TCP},
    [UDP_OVERFLOWS] = {"UdpRcvbufErrors", REASON_FULL_BUFFER, IPPROTO_UDP},
    [UDP6_OVERFLOWS] = {"Udp6RcvbufErrors", REASON_FULL_BUFFER, IPPROTO_UDP},
    {"TcpInSegs"},
    {"UdpInDatagrams"},
    {"UdpOutDatagrams"},
    {"Udp6InDatagrams"},
    {"Udp6OutDatagrams"},
    {"UdpNoPorts", "NO_SOCKET", IPPROTO_UDP},
    {"Udp6NoPorts", "NO_SOCKET", IPPROTO_UDP},
    {"UdpSndbufErrors", "SEND_BUFFER", IPPROTO_UDP},
    {"Udp6SndbufErrors", "SEND_BUFFER", IPPROTO_UDP},
    {"UdpMemErrors", "PROTO_MEM", IPPROTO_UDP},
    {"Udp6MemErrors", "PROTO_MEM", IPPROTO_UDP},
    {"UdpInCsumErrors", "UDP_CSUM", IPPROTO_UDP},
    {"Udp6InCsumErrors", "UDP_CSUM", IPPROTO_UDP},
    {"TcpRetransSegs", REASON_RETRANSMIT, IPPROTO_TCP},
    {"TcpInCsumErrors", "TCP_CSUM", IPPROTO_TCP},
    {"TcpExtTCPBacklogDrop", "SOCKET_BACKLOG", IPPROTO_TCP},
    {"TcpExtTCPRcvQDrop", "PROTO_MEM", IPPROTO_TCP},
    {"TcpExtTCPZeroWindowDrop", "TCP_ZEROWINDOW", IPPROTO_TCP},
    {"TcpExtTCPOFODrop", "TCP_OFO_DROP", IPPROTO_TCP},
    {"TcpExtIPReversePathFilter", "IP_RPFILTER"},
    {"IpInHdrErrors", "IP_INHDR"},
    {"IpInAddrErrors", "IP_INADDRERRORS"},
    {"IpOutNoRoutes", "IP_OUTNOROUTES"},
    {"IpReasmFails", "FRAG_REASM_FAILED"},
};

static const struct counted_drop by_device[DEVICE_COUNT_KINDS] = {
    [DEVICE_RECEIVE_ERRORS] = {"rx_errors", "DEVICE_ERROR"},
    [DEVICE_RECEIVE_DROPS] = {"rx_dropped", "DEVICE_DROP"},
    [DEVICE_RECEIVE_OVERRUNS] = {"rx_fifo_errors", "DEVICE_OVERRUN"},
    [DEVICE_SEND_ERRORS] = {"tx_errors", "DEVICE_ERROR"},
    [DEVICE_SEND_DROPS] = {"tx_dropped", "DEVICE_DROP"},
};

typedef VECTOR(struct device_counts) device_vector;

struct net_counters {
    int fds[FILE_COUNT];
    uint64_t values[ARRAY_COUNT(counted)];
    device_vector devices;
    struct udp_sockets sockets;
    bool has_sockets;
    uint64_t unconfirmed_listen_drops;
    uint64_t tied_overflows; /* that sockets have shown, and the namespace's counters not yet */
};

/* Of the files from `first` to `last` together, for the caller to free. */
static char *read_files(const struct net_counters *counters, enum net_file first,
                        enum net_file last)
{
    struct buffer text = {0};
    for (size_t file = first; file <= last; file++)
        if (lseek(counters->fds[file], 0, SEEK_SET) == 0)
            error_destroy(
                fd_read_all(counters->fds[file], file_names[file], TEXT_LIMIT_BYTES, &text));
    return buffer_take_string(&text);
}

/* A counter that went back was reset, or has wrapped. */
static uint64_t growth(uint64_t before, uint64_t after)
{
    return after == NOT_MEASURED || before > after ? 0 : after - before;
}

static void read_values(struct net_counters *counters, uint64_t grown[ARRAY_COUNT(counted)])
{
    AUTO_FREE char *text = read_files(counters, FILE_SNMP, FILE_SNMP6);
    for (size_t i = 0; i < ARRAY_COUNT(counted); i++) {
        const uint64_t value = parse_net_counter(text, counted[i].counter);
        grown[i] = growth(counters->values[i], value);
        counters->values[i] = value;
    }
}

struct net_counters *net_counters_create(uint32_t pid, bool is_late)
{
    struct net_counters *counters = NEW(struct net_counters);
    for (size_t file = 0; file < FILE_COUNT; file++) {
        AUTO_FREE char *path = string_format("/proc/%u/net/%s", pid, file_names[file]);
        counters->fds[file] = open(path, O_RDONLY | O_CLOEXEC);
    }
    if (counters->fds[FILE_SNMP] < 0) {
        net_counters_destroy(counters);
        return NULL;
    }
    uint64_t so_far[ARRAY_COUNT(counted)];
    read_values(counters, so_far);
    counters->unconfirmed_listen_drops = is_late ? so_far[LISTEN_DROPS] : 0;
    return counters;
}

void net_counters_destroy(struct net_counters *counters)
{
    for (size_t file = 0; file < FILE_COUNT; file++)
        close_variable(&counters->fds[file]);
    vector_deinit(&counters->devices);
    udp_sockets_deinit(&counters->sockets);
    free(counters);
}

static void add_count(struct drop_batch *batch, const struct counted_drop *kind, const char *device,
                      uint64_t count)
{
    if (count && kind->reason)
        vector_push(&batch->drops,
                    (struct packet_drop){.reason = kind->reason,
                                         .counter = kind->counter,
                                         .device = arena_string(&batch->texts, device),
                                         .protocol = kind->protocol,
                                         .count = count});
}

/* What a device drops never reaches the kernel's tracepoint. */
static void read_devices(struct net_counters *counters, struct drop_batch *batch)
{
    AUTO_FREE char *text = read_files(counters, FILE_DEV, FILE_DEV);
    device_vector devices = {0};
    struct device_counts now;
    for (char *rest = text; rest;) {
        if (!parse_device_counts(strsep(&rest, "\n"), &now))
            continue;
        vector_push(&devices, now);
        VECTOR_EACH (before, &counters->devices)
            for (size_t i = 0; i < DEVICE_COUNT_KINDS && string_equal(before->name, now.name); i++)
                add_count(batch, &by_device[i], now.name, growth(before->counts[i], now.counts[i]));
    }
    vector_deinit(&counters->devices);
    counters->devices = devices;
}

/* Takes what the targets' sockets account for out of the namespace's counts. */
static void tie_overflows(struct net_counters *counters, uint64_t *grown, struct tracker *tracker,
                          struct drop_batch *batch)
{
    if (counters->has_sockets && !grown[UDP_OVERFLOWS] && !grown[UDP6_OVERFLOWS])
        return;
    AUTO_FREE char *text = read_files(counters, FILE_UDP, FILE_UDP6);
    counters->tied_overflows +=
        udp_sockets_read(&counters->sockets, text, counters->has_sockets ? tracker : NULL, batch);
    counters->has_sockets = true;
    for (size_t i = UDP_OVERFLOWS; i <= UDP6_OVERFLOWS; i++) {
        const uint64_t tied = MIN(grown[i], counters->tied_overflows);
        grown[i] -= tied;
        counters->tied_overflows -= tied;
    }
}

static void add_traffic(uint64_t *sum, uint64_t grown)
{
    *sum = grown + (*sum == NOT_MEASURED ? 0 : *sum);
}

void net_counters_read(struct net_counters *counters, bool is_traced, struct tracker *tracker,
                       struct drop_batch *batch)
{
    uint64_t grown[ARRAY_COUNT(counted)];
    read_values(counters, grown);
    add_traffic(&batch->sent_segments, grown[SENT_SEGMENTS]);
    for (size_t i = 0; i < ARRAY_COUNT(counted); i++)
        add_traffic(&batch->packets, counted[i].reason ? 0 : grown[i]);
    counters->unconfirmed_listen_drops += grown[LISTEN_DROPS];
    read_devices(counters, batch);
    if (is_traced)
        return;
    tie_overflows(counters, grown, tracker, batch);
    for (size_t i = 0; i < ARRAY_COUNT(counted); i++)
        add_count(batch, &counted[i], "", grown[i]);
}

uint64_t net_counters_confirm_listen_drops(struct net_counters *counters, uint64_t count)
{
    const uint64_t confirmed = MIN(count, counters->unconfirmed_listen_drops);
    counters->unconfirmed_listen_drops -= confirmed;
    return confirmed;
}
