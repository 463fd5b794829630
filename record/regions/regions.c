/* Serves libkrecord: the regions that a program marks, and the recordings that it starts itself. */
#include "common/base/file.h"
#include "common/base/id_map.h"
#include "record/api/protocol.h"
#include "record/session/collector.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/epoll.h>
#include <unistd.h>

struct region_options {
    uint64_t listener_fd; /* or 0 */
};

/* Stored in an epoll event beside the descriptor. */
enum socket_role {
    ROLE_LISTENER,
    ROLE_CALLER
};

struct regions {
    struct session *session;
    bool started_by_program;
    int poll_fd;
    u32_vector listeners;
    u32_vector callers; /* until they are answered */
    uint64_t open_regions;
    uint64_t samples;
    char *variable; /* for a launched command's environment */
};

static void watch_socket(struct regions *regions, int fd, enum socket_role role)
{
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = key_pair(role, fd)};
    epoll_ctl(regions->poll_fd, EPOLL_CTL_ADD, fd, &event);
    vector_push(role == ROLE_LISTENER ? &regions->listeners : &regions->callers, fd);
}

static void listen_at(struct regions *regions, const struct region_address *address)
{
    int fd;
    if (region_listen(address, SOCK_CLOEXEC, &fd) == 0) {
        watch_socket(regions, fd, ROLE_LISTENER);
        return;
    }
    session_note(regions->session, "regions-unavailable",
                 "calls of krecord_start() will go unheard: %s. SIGUSR2 to krecord still works",
                 errno == EADDRINUSE ? "another krecord --paused has the process"
                                     : strerror(errno));
    close_variable(&fd);
}

static uint32_t parent_of(uint32_t pid)
{
    AUTO_FREE char *status = file_read_text("/proc/%u/status", pid);
    const char *field = status ? strstr(status, "\nPPid:") : NULL;
    return field ? (uint32_t)strtoul(field + strlen("\nPPid:"), NULL, 10) : 0;
}

static bool descends_from_target(const struct regions *regions, uint32_t pid)
{
    for (; pid; pid = parent_of(pid))
        VECTOR_EACH (target, &session_target(regions->session)->pids)
            if (*target == pid)
                return true;
    return false;
}

/* Every user can connect to an abstract socket. */
static bool may_call(const struct regions *regions, int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == geteuid() || descends_from_target(regions, peer.pid));
}

static void accept_caller(struct regions *regions, int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0 && may_call(regions, fd))
        watch_socket(regions, fd, ROLE_CALLER);
    else
        close_variable(&fd);
}

static void answer(struct regions *regions, int fd)
{
    send(fd, &regions->samples, sizeof regions->samples, MSG_NOSIGNAL);
    close(fd);
    VECTOR_EACH (caller, &regions->callers)
        if (*caller == (uint32_t)fd)
            *caller = regions->callers.items[--regions->callers.count];
}

static void serve_caller(struct regions *regions, int fd)
{
    char request = 0;
    epoll_ctl(regions->poll_fd, EPOLL_CTL_DEL, fd, NULL);
    recv(fd, &request, 1, 0);
    switch (request) {
    case REGION_ENTER:
        regions->open_regions++;
        session_set_paused(regions->session, false);
        break;
    case REGION_LEAVE:
        if (regions->open_regions && --regions->open_regions == 0)
            session_set_paused(regions->session, true);
        break;
    case REGION_FLUSH:
        session_flush(regions->session);
        break;
    case REGION_FINISH:
        session_set_paused(regions->session, true);
        session_stop(regions->session);
        return;
    default:
        break;
    }
    answer(regions, fd);
}

static void serve(void *state)
{
    struct regions *regions = state;
    struct epoll_event events[64];
    const int count = epoll_wait(regions->poll_fd, events, ARRAY_COUNT(events), 0);
    for (int index = 0; index < count; index++) {
        const int fd = (int)(uint32_t)events[index].data.u64;
        if (events[index].data.u64 >> 32 == ROLE_LISTENER)
            accept_caller(regions, fd);
        else
            serve_caller(regions, fd);
    }
}

/*
 * The program's pipes and sockets must close when it closes them. Ours are all close-on-exec,
 * which those that came through the exec cannot be.
 */
static void close_inherited_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
    closedir(directory);
}

static struct error *adopt_listener(struct regions *regions, uint64_t number)
{
    const int fd = (int)MIN(number, INT_MAX);
    int listening = 0;
    socklen_t size = sizeof listening;
    if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) < 0 || !listening)
        return error_usage("--region-fd %d is not a listening socket: only ProfilerStart() "
                           "should give this option",
                           fd);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    watch_socket(regions, fd, ROLE_LISTENER);
    close_inherited_descriptors();
    session_hide_status(regions->session);
    return NULL;
}

static struct error *regions_create(struct session *session, const void *values, void **state)
{
    const struct region_options *options = values;
    if (!session_target(session)->starts_paused && !options->listener_fd)
        return NULL;
    const int poll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (poll_fd < 0)
        return error_system(errno, "cannot listen for the program's regions");
    struct regions *regions = *state = NEW(struct regions);
    *regions = (struct regions){
        .session = session,
        .started_by_program = options->listener_fd != 0,
        .poll_fd = poll_fd,
    };
    return regions->started_by_program ? adopt_listener(regions, options->listener_fd) : NULL;
}

static struct error *regions_prepare_launch(void *state, struct launch_plan *plan)
{
    struct regions *regions = state;
    const struct region_address address = region_address_of(SERVICE_REGIONS, getpid());
    listen_at(regions, &address);
    regions->variable = string_format(REGION_VARIABLE "=%s", address.socket.sun_path + 1);
    vector_push(&plan->environment, regions->variable);
    return NULL;
}

static void count_sample(void *state, UNUSED const struct perf_sample *sample,
                         UNUSED uint32_t stack)
{
    struct regions *regions = state;
    regions->samples++;
}

static struct error *regions_start(void *state)
{
    struct regions *regions = state;
    if (regions->started_by_program) {
        session_observe_samples(regions->session, count_sample, regions);
    } else {
        VECTOR_EACH (pid, &session_target(regions->session)->pids) {
            const struct region_address address = region_address_of(SERVICE_REGIONS, *pid);
            listen_at(regions, &address);
        }
    }
    session_watch(regions->session, regions->poll_fd, serve, regions);
    return NULL;
}

static void close_listeners(struct regions *regions)
{
    VECTOR_EACH (listener, &regions->listeners)
        close((int)*listener);
    vector_deinit(&regions->listeners);
}

/* From now on calls fail at once, and do not wait while the file is finished. */
static void regions_finish(void *state, UNUSED uint64_t time_ns)
{
    close_listeners(state);
}

static void regions_destroy(void *state)
{
    struct regions *regions = state;
    close_listeners(regions);
    while (regions->callers.count)
        answer(regions, (int)regions->callers.items[0]);
    vector_deinit(&regions->callers);
    close(regions->poll_fd);
    free(regions->variable);
    free(regions);
}

static const struct option_spec region_option_specs[] = {
    {"region-fd", 0, OPTION_COUNT, offsetof(struct region_options, listener_fd), "FD",
     "take orders from ProfilerStart() on this socket; only libkrecord gives it"},
    {0},
};

const struct collector regions_collector = {
    .title = "Regions",
    .options = region_option_specs,
    .options_size = sizeof(struct region_options),
    .create = regions_create,
    .prepare_launch = regions_prepare_launch,
    .start = regions_start,
    .finish = regions_finish,
    .destroy = regions_destroy,
};
