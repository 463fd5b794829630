/*
 * How libkrecord talks to krecord. Each call connects to an abstract Unix socket, sends a request
 * of one byte, and waits for the reply: the number of samples so far, in 64 bits. krecord replies
 * once it has acted, which is what makes a region's edges exact. Between calls the program holds
 * no descriptor, so it may close, fork and exec as it likes.
 */
#pragma once

#include "common/base/macros.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* The two sides may be of different versions, so these values are fixed. */
enum region_request {
    REGION_ENTER = '+',
    REGION_LEAVE = '-',
    REGION_STATUS = '?',
    REGION_FLUSH = 'f',
    REGION_FINISH = 'q', /* answered when the file is complete */
};

enum region_service {
    SERVICE_REGIONS = 'r',  /* `krecord --paused`, on behalf of that process */
    SERVICE_PROFILER = 'p', /* the krecord that ProfilerStart() ran in that process */
};

/* Holds the name of the socket for a launched command and all its descendants. */
#define REGION_VARIABLE "KRECORD_REGIONS"

struct region_address {
    struct sockaddr_un socket; /* the name starts at sun_path[1], and has a NUL after it */
    socklen_t size;
};

static inline struct region_address region_address_named(const char *name)
{
    struct region_address address = {.socket.sun_family = AF_UNIX};
    const size_t length = MIN(strlen(name), sizeof address.socket.sun_path - 2);
    memcpy(address.socket.sun_path + 1, name, length);
    address.size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    return address;
}

/* glibc exports stat() and its kin only since 2.33. */
static inline long region_stat(const char *path, struct stat *status, int flags)
{
    return syscall(SYS_newfstatat, AT_FDCWD, path, status, flags);
}

/* Pid namespaces can share a network namespace, so the name has both. Safe in a signal handler. */
static inline struct region_address region_address_of(enum region_service service, uint32_t pid)
{
    struct stat pid_namespace = {0};
    region_stat("/proc/self/ns/pid", &pid_namespace, 0);
    uint64_t key = (uint64_t)pid_namespace.st_ino << 32 | pid;

    char name[32] = "krecord/";
    char *next = name + strlen(name);
    *next++ = (char)service;
    for (int digit = 0; digit < 16; digit++, key <<= 4)
        *next++ = "0123456789abcdef"[key >> 60];
    return region_address_named(name);
}

/* Makes *fd a listening socket. Returns 0, or -1 with errno; *fd is to be closed in either case. */
static inline int region_listen(const struct region_address *address, int flags, int *fd)
{
    *fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | flags, 0);
    if (*fd < 0 || bind(*fd, (const struct sockaddr *)&address->socket, address->size) < 0)
        return -1;
    return listen(*fd, SOMAXCONN);
}
