#include "record/api/client.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

/* Anyone may bind an abstract name, and a stranger must not be able to hold the program up. */
static bool peer_is_trusted(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

static bool exchange(int fd, char request, int timeout_ms, uint64_t *reply)
{
    struct pollfd waiting = {.fd = fd, .events = POLLIN};
    return send(fd, &request, 1, MSG_NOSIGNAL) == 1 &&
           TEMP_FAILURE_RETRY(poll(&waiting, 1, timeout_ms)) == 1 &&
           recv(fd, reply, sizeof *reply, 0) == sizeof *reply;
}

bool client_ask(const struct region_address *address, enum region_request request, int timeout_ms,
                uint64_t *samples)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    const int saved_errno = errno;

    uint64_t reply = 0;
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool answered =
        fd >= 0 && connect(fd, (const struct sockaddr *)&address->socket, address->size) == 0 &&
        peer_is_trusted(fd) && exchange(fd, (char)request, timeout_ms, &reply);
    if (fd >= 0)
        close(fd);
    if (samples)
        *samples = reply;

    errno = saved_errno;
    pthread_setcancelstate(cancel_state, NULL);
    return answered;
}
