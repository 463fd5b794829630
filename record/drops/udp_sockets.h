/* The drops that /proc/net/udp shows for each socket, and which of the sockets are the targets'. */
#pragma once

#include "common/stacks/tracker.h"
#include "record/drops/batch.h"

struct known_socket {
    uint64_t drops;
    uint32_t pid; /* 0 if no target has it */
};

/* A zeroed one knows none. Only sockets that have dropped something are kept. */
struct udp_sockets {
    struct id_map by_inode;
    VECTOR(struct known_socket) known;
};

void udp_sockets_deinit(struct udp_sockets *sockets);

/*
 * Adds what the targets' sockets have dropped since the last call, and returns how many that is.
 * Without a tracker it only notes their counts. The text is changed.
 */
uint64_t udp_sockets_read(struct udp_sockets *sockets, char *text, struct tracker *tracker,
                          struct drop_batch *batch);
