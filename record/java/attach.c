#include "record/java/attach.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "record/java/hotspot/counters.h"
#include "record/java/hotspot/threads.h"
#include "record/live/proc_text.h"
#include "record/live/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_PATIENCE_NS (10 * NS_PER_S)
#define REPLY_PATIENCE_NS (60 * NS_PER_S)
#define REPLY_LIMIT_BYTES (64 * MIB)
#define LISTENER "Attach Listener"

static struct error *create_file(const struct jvm_attach *attach, struct attachment_file *file)
{
    file->fd =
        openat(attach->directory_fd, file->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file->fd >= 0 && (attach->uid == geteuid() || !fchown(file->fd, attach->uid, attach->gid)))
        return NULL;
    struct error *error = error_system(errno, "cannot create %s in its /tmp", file->name);
    jvm_attach_remove_file(attach, file);
    return error;
}

struct error *jvm_attach_create_file(const struct jvm_attach *attach, const char *suffix,
                                     struct attachment_file *file)
{
    uint64_t random = monotonic_ns();
    if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
        random = hash_number(random);
    snprintf(file->name, sizeof(file->name), "krecord-%016" PRIx64 "%s", random, suffix);
    return create_file(attach, file);
}

void jvm_attach_remove_file(const struct jvm_attach *attach, struct attachment_file *file)
{
    if (file->fd >= 0)
        unlinkat(attach->directory_fd, file->name, 0);
    close_variable(&file->fd);
}

static bool has_socket(const struct jvm_attach *attach)
{
    AUTO_FREE char *name = string_format(".java_pid%u", attach->inner_pid);
    struct stat status;
    return !fstatat(attach->directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) &&
           S_ISSOCK(status.st_mode);
}

/* JDK 8 does not tell the kernel its threads' names. */
static bool has_java_thread(const struct hotspot *vm, const char *wanted)
{
    CLEANUP(java_threads_deinit) struct java_threads threads = {vm};
    AUTO_VECTOR u64_vector all = {0};
    java_threads_list(vm, &all);
    VECTOR_EACH (thread, &all) {
        AUTO_BUFFER struct buffer name = {0};
        if (java_threads_append_name(&threads, java_thread_tid(vm, *thread), &name) &&
            string_equal(buffer_string(&name), wanted))
            return true;
    }
    return false;
}

static bool is_listening(uint32_t pid)
{
    AUTO_VECTOR u32_vector tids = {0};
    list_threads(pid, &tids);
    VECTOR_EACH (tid, &tids) {
        AUTO_FREE char *name = proc_thread_name(pid, *tid);
        if (name && string_equal(name, LISTENER))
            return true;
    }
    return false;
}

/* The number at an index on a line of /proc/PID/status. */
static uint64_t status_number(const char *status, const char *label, uint32_t index, int base)
{
    const char *line = strstr(status, label);
    char *next = line ? (char *)line + strlen(label) : NULL;
    uint64_t number = 0;
    for (uint32_t i = 0; next && i <= index; i++)
        number = strtoull(next, &next, base);
    return number;
}

/* Without the file, or if it is listening already, the JVM would print its threads instead. */
static struct error *ask_for_socket(struct jvm_attach *attach, const struct hotspot *vm,
                                    const char *status)
{
    if (is_listening(attach->pid) || (vm->jdk == OLDEST_JDK && has_java_thread(vm, LISTENER)))
        return error_failed("its socket has been removed from /tmp. Restart it");
    if (vm_flag(vm, "ReduceSignalUsage") ||
        !(status_number(status, "\nSigCgt:", 0, 16) >> (SIGQUIT - 1) & 1))
        return error_failed("it does not handle SIGQUIT, which asks for its socket");
    snprintf(attach->trigger.name, sizeof(attach->trigger.name), ".attach_pid%u",
             attach->inner_pid);
    TRY(create_file(attach, &attach->trigger));
    /* While its memory can be read, the pid is still this JVM's. */
    if (!vm_is_alive(vm))
        return error_system(ESRCH, "cannot signal it");
    return kill((pid_t)attach->pid, SIGQUIT) ? error_system(errno, "cannot signal it") : NULL;
}

struct error *jvm_attach_init(struct jvm_attach *attach, const struct hotspot *vm, uint32_t pid)
{
    *attach = (struct jvm_attach){pid, .directory_fd = -1, .socket_fd = -1, .trigger.fd = -1};
    struct proc_status ids;
    AUTO_FREE char *status = file_read_text("/proc/%u/status", pid);
    if (!status || !proc_parse_status(status, &ids))
        return error_system(ESRCH, "cannot read its status");
    attach->inner_pid = ids.inner_pid;
    attach->uid = ids.uid;
    attach->gid = (uint32_t)status_number(status, "\nGid:", 1, 10);
    if (vm_flag(vm, "DisableAttachMechanism"))
        return error_failed("it runs with -XX:+DisableAttachMechanism");
    if (geteuid() && geteuid() != attach->uid)
        return error_failed("it takes commands only from its own user, or root");
    /* A link would be followed from our root, not from the JVM's. */
    AUTO_FREE char *path = string_format("/proc/%u/root/tmp", pid);
    attach->directory_fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (attach->directory_fd < 0)
        return error_system(errno, "cannot open its /tmp");
    /* A socket without a listener is one that a killed JVM of the same pid left. */
    const bool is_open = has_socket(attach) && (vm->jdk == OLDEST_JDK || is_listening(pid));
    return is_open ? NULL : ask_for_socket(attach, vm, status);
}

void jvm_attach_deinit(struct jvm_attach *attach)
{
    jvm_attach_remove_file(attach, &attach->trigger);
    close_variable(&attach->socket_fd);
    close_variable(&attach->directory_fd);
    free(attach->command);
    attach->command = NULL;
    buffer_deinit(&attach->reply);
}

void jvm_attach_ask(struct jvm_attach *attach, const char *format, ...)
{
    char command[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof(command), format, arguments);
    va_end(arguments);
    free(attach->command);
    attach->command = string_copy(command);
    attach->asked_ns = monotonic_ns();
    attach->reply.size = 0;
}

/*
 * Older JDKs admit only their own user, so root becomes that for this one call. The bare system
 * calls change this thread alone. Returns 0 or an errno value.
 */
static int connect_as_owner(const struct jvm_attach *attach, int fd)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/.java_pid%u",
             attach->directory_fd, attach->inner_pid);
    const uint32_t uid = geteuid(), gid = getegid();
    const bool changes = !uid && (attach->uid || attach->gid != gid);
    const int was_dumpable = prctl(PR_GET_DUMPABLE);
    const bool failed = (changes && (syscall(SYS_setresgid, -1, attach->gid, -1) ||
                                     syscall(SYS_setresuid, -1, attach->uid, -1))) ||
                        connect(fd, (const struct sockaddr *)&address, sizeof(address));
    const int result = failed ? errno : 0;
    if (changes) {
        syscall(SYS_setresuid, -1, uid, -1);
        syscall(SYS_setresgid, -1, gid, -1);
        prctl(PR_SET_DUMPABLE, was_dumpable);
    }
    return result;
}

static struct error *send_command(struct jvm_attach *attach)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const int code = fd < 0 ? errno : has_socket(attach) ? connect_as_owner(attach, fd) : ENOENT;
    if (code) {
        const bool may_come = attach->trigger.fd >= 0 || code == EAGAIN;
        return may_come && monotonic_ns() - attach->asked_ns < SOCKET_PATIENCE_NS
                   ? NULL
                   : error_system(code, "cannot reach its socket");
    }
    jvm_attach_remove_file(attach, &attach->trigger);
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) ||
        (uint32_t)peer.pid != attach->pid)
        return error_failed("another process has the socket of its name");
    /* The version, the operation, and three arguments. */
    AUTO_BUFFER struct buffer request = {0};
    buffer_printf(&request, "1%cjcmd%c%s%c%c%c", 0, 0, attach->command, 0, 0, 0);
    if (send(fd, request.data, request.size, MSG_NOSIGNAL) != (ssize_t)request.size)
        return error_system(errno, "cannot write to its socket");
    free(attach->command);
    attach->command = NULL;
    attach->socket_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return attach->socket_fd < 0 ? error_system(errno, "cannot keep its socket") : NULL;
}

struct error *jvm_attach_poll(struct jvm_attach *attach, const char **reply)
{
    *reply = NULL;
    if (attach->command)
        return send_command(attach);
    ssize_t size;
    while ((size = read(attach->socket_fd, buffer_reserve(&attach->reply, 64 * KIB), 64 * KIB)) >
               0 &&
           attach->reply.size < REPLY_LIMIT_BYTES)
        attach->reply.size += (size_t)size;
    if (size < 0 && errno == EAGAIN && monotonic_ns() - attach->asked_ns < REPLY_PATIENCE_NS)
        return NULL;
    close_variable(&attach->socket_fd);
    const char *text = buffer_string(&attach->reply);
    if (size || !*text)
        return error_failed("it did not answer");
    if (!string_starts_with(text, "0\n")) {
        text += strspn(text, "-0123456789\n");
        return error_failed("it refused: %.*s", (int)MIN(strcspn(text, "\n"), 200), text);
    }
    *reply = text + 2;
    return NULL;
}
