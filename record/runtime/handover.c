#include "record/runtime/handover.h"

#include "common/base/file.h"
#include "record/runtime/preload/handover_message.h"

#include <unistd.h>

int handover_listen(const struct channel_memory *memory)
{
    if (memory->fd < 0)
        return -1;
    struct sockaddr_un address;
    const socklen_t size = handover_address(strchr(memory->variable, ':') + 1, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0))
        close_variable(&fd);
    return fd;
}

static void answer(int peer_fd, int memory_fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (getsockopt(peer_fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
        return;
    struct handover_message message;
    handover_message_init(&message, memory_fd);
    sendmsg(peer_fd, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void handover_serve(int listener_fd, const struct channel_memory *memory)
{
    for (int count = 0; count < SOMAXCONN; count++) {
        AUTO_CLOSE int peer_fd = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC);
        if (peer_fd < 0)
            return;
        answer(peer_fd, memory->fd);
    }
}
