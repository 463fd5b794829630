#include "record/runtime/preload/request.h"

#include "record/runtime/preload/environment.h"
#include "record/runtime/preload/handover_message.h"
#include "record/runtime/preload/system.h"

#include <fcntl.h>

#define OWN_STATUS "/proc/self/status"
#define PATH_BYTES 40

/* Filters are inherited and never removed, so as many as krecord has are the same ones. */
static bool may_use_sockets(const char *name)
{
    char own[8], recorders[8], path[PATH_BYTES] = "";
    if (status_read(OWN_STATUS, "Seccomp", own, sizeof(own)) && strcmp(own, "\t0") == 0)
        return true;
    const char *directory = strchr(name, '/');
    const char *end = directory ? strchr(directory, 'f') : NULL;
    if (!end || (size_t)(end - directory) + sizeof("status") > sizeof(path))
        return false;
    memcpy(path, directory, (size_t)(end - directory));
    memcpy(path + (end - directory), "status", sizeof("status"));
    return status_read(OWN_STATUS, "Seccomp_filters", own, sizeof(own)) &&
           status_read(path, "Seccomp_filters", recorders, sizeof(recorders)) &&
           strcmp(own, recorders) == 0;
}

static int receive(long socket_fd)
{
    static const struct timeval patience = {.tv_sec = 1}; /* krecord may have been stopped */
    struct handover_message message;
    int fd = -1;
    handover_message_init(&message, fd);
    if (SYSTEM_CALL(setsockopt, socket_fd, SOL_SOCKET, SO_RCVTIMEO, (long)&patience,
                    sizeof(patience)) == 0 &&
        SYSTEM_CALL(recvmsg, socket_fd, (long)&message.header, MSG_CMSG_CLOEXEC) == 1)
        memcpy(&fd, message.control + CMSG_LEN(0), sizeof(fd));
    return fd;
}

long request_channel(const char *name)
{
    if (!may_use_sockets(name))
        return -1;
    const long socket_fd =
        SYSTEM_CALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket_fd < 0)
        return -1;
    struct sockaddr_un address;
    const socklen_t size = handover_address(name, &address);
    const bool connected = SYSTEM_CALL(connect, socket_fd, (long)&address, size) == 0 &&
                           SYSTEM_CALL(fcntl, socket_fd, F_SETFL, 0) == 0;
    const long fd = connected ? receive(socket_fd) : -1;
    SYSTEM_CALL(close, socket_fd);
    return fd;
}
