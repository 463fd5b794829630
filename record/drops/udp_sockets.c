#include "record/drops/udp_sockets.h"

#include "record/drops/proc_net.h"

#include <dirent.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

#define OWNER_UNKNOWN UINT32_MAX

struct owners {
    struct tracker *tracker;
    struct id_map by_inode, processes;
    bool is_listed;
};

void udp_sockets_deinit(struct udp_sockets *sockets)
{
    id_map_deinit(&sockets->by_inode);
    vector_deinit(&sockets->known);
}

static void list_sockets(void *context, uint32_t pid, uint32_t tid)
{
    struct owners *owners = context;
    if (id_map_intern(&owners->processes, pid, tid) != tid)
        return;
    AUTO_FREE char *path = string_format("/proc/%u/task/%u/fd", pid, tid);
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        char link[40] = "";
        unsigned long long inode = 0;
        if (readlinkat(dirfd(directory), entry->d_name, link, sizeof(link) - 1) > 0 &&
            sscanf(link, "socket:[%llu]", &inode) == 1)
            id_map_intern(&owners->by_inode, inode, pid);
    }
    closedir(directory);
}

/* Listing every descriptor is slow, so it waits until a socket drops for the first time. */
static uint32_t find_owner(struct owners *owners, uint64_t inode)
{
    if (!owners->is_listed)
        tracker_each_thread(owners->tracker, list_sockets, owners);
    owners->is_listed = true;
    return id_map_get(&owners->by_inode, inode);
}

static void add_drops(struct drop_batch *batch, const struct udp_socket *socket, uint32_t thread,
                      uint64_t count)
{
    vector_push(&batch->drops,
                (struct packet_drop){
                    .reason = REASON_FULL_BUFFER,
                    .counter = "/proc/net/udp",
                    .protocol = IPPROTO_UDP,
                    .local = drop_batch_endpoint(batch, socket->local, socket->local_port),
                    .peer = drop_batch_endpoint(batch, socket->peer, socket->peer_port),
                    .thread = thread,
                    .count = count,
                });
}

uint64_t udp_sockets_read(struct udp_sockets *sockets, char *text, struct tracker *tracker,
                          struct drop_batch *batch)
{
    struct udp_sockets now = {0};
    struct owners owners = {tracker};
    struct udp_socket socket;
    uint64_t total = 0;
    for (char *rest = text; rest;) {
        if (!parse_udp_socket(strsep(&rest, "\n"), &socket) || !socket.drops ||
            id_map_get(&now.by_inode, socket.inode))
            continue;
        const uint32_t number = id_map_get(&sockets->by_inode, socket.inode);
        struct known_socket known =
            number ? sockets->known.items[number - 1] : (struct known_socket){0, OWNER_UNKNOWN};
        const uint64_t count = tracker ? socket.drops - MIN(known.drops, socket.drops) : 0;
        if (count && known.pid == OWNER_UNKNOWN)
            known.pid = find_owner(&owners, socket.inode);
        if (count && known.pid) {
            add_drops(batch, &socket, tracker_thread(tracker, known.pid, known.pid), count);
            total += count;
        }
        vector_push(&now.known, (struct known_socket){socket.drops, known.pid});
        id_map_set(&now.by_inode, socket.inode, (uint32_t)now.known.count);
    }
    id_map_deinit(&owners.by_inode);
    id_map_deinit(&owners.processes);
    udp_sockets_deinit(sockets);
    *sockets = now;
    return total;
}
