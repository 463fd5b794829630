/* How krecord hands over a channel's memory file: one message on an abstract Unix socket. */
#pragma once

#include "common/base/macros.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

struct handover_message {
    struct msghdr header;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline void handover_message_init(struct handover_message *message, int fd)
{
    *message = (struct handover_message){.header = {.msg_iov = &message->part,
                                                    .msg_iovlen = 1,
                                                    .msg_control = message->control,
                                                    .msg_controllen = sizeof(message->control)},
                                         .part = {&message->byte, 1}};
    const struct cmsghdr rights = {
        .cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(message->control, &rights, sizeof(rights));
    memcpy(message->control + CMSG_LEN(0), &fd, sizeof(fd));
}

/* The name is the "ID:PATH" of the channel's variable: anyone can list it, so not the cookie. */
static inline socklen_t handover_address(const char *name, struct sockaddr_un *address)
{
    const size_t length = MIN(strlen(name), sizeof(address->sun_path) - 1);
    *address = (struct sockaddr_un){AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}
