#include "record/locks/trace/syscalls.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#define NUMBER_LIMIT 1024
#define CALL(name) [SYS_##name] = #name

/* clang-format off */
static const char *const names[NUMBER_LIMIT] = {
    CALL(read), CALL(write), CALL(readv), CALL(writev), CALL(pread64), CALL(pwrite64), CALL(preadv),
    CALL(pwritev), CALL(preadv2), CALL(pwritev2), CALL(openat), CALL(close), CALL(ioctl),
    CALL(fcntl), CALL(flock), CALL(lseek), CALL(fsync), CALL(fdatasync), CALL(sync), CALL(syncfs),
    CALL(sync_file_range), CALL(msync), CALL(fallocate), CALL(ftruncate), CALL(truncate),
    CALL(sendfile), CALL(splice), CALL(tee), CALL(vmsplice), CALL(copy_file_range), CALL(readahead),
    CALL(fadvise64), CALL(getdents64), CALL(newfstatat), CALL(fstat), CALL(statx), CALL(statfs),
    CALL(faccessat), CALL(readlinkat), CALL(mkdirat), CALL(unlinkat), CALL(renameat),
    CALL(renameat2), CALL(linkat), CALL(symlinkat), CALL(fchmod), CALL(fchown), CALL(utimensat),
    CALL(mount), CALL(umount2), CALL(mmap), CALL(munmap), CALL(mremap), CALL(mprotect),
    CALL(madvise), CALL(mlock), CALL(mlockall), CALL(brk), CALL(membarrier), CALL(getrandom),
    CALL(socket), CALL(connect), CALL(accept), CALL(accept4), CALL(sendto), CALL(recvfrom),
    CALL(sendmsg), CALL(recvmsg), CALL(sendmmsg), CALL(recvmmsg), CALL(shutdown), CALL(ppoll),
    CALL(pselect6), CALL(epoll_pwait), CALL(epoll_ctl), CALL(io_getevents), CALL(io_submit),
    CALL(io_destroy), CALL(futex), CALL(nanosleep), CALL(clock_nanosleep), CALL(restart_syscall),
    CALL(sched_yield), CALL(sched_setaffinity), CALL(rt_sigsuspend), CALL(rt_sigtimedwait),
    CALL(kill), CALL(tgkill), CALL(semop), CALL(semtimedop), CALL(msgrcv), CALL(msgsnd),
    CALL(mq_timedreceive), CALL(mq_timedsend), CALL(clone), CALL(execve), CALL(execveat),
    CALL(exit), CALL(exit_group), CALL(wait4), CALL(waitid), CALL(ptrace), CALL(perf_event_open),
    CALL(bpf),
#ifdef __x86_64__
    CALL(open), CALL(creat), CALL(stat), CALL(lstat), CALL(access), CALL(mkdir), CALL(rmdir),
    CALL(unlink), CALL(rename), CALL(poll), CALL(select), CALL(epoll_wait), CALL(pause), CALL(fork),
    CALL(vfork),
#endif
    /* The newer ones have one number everywhere, and may be missing from our headers. */
    [426] = "io_uring_enter", [435] = "clone3", [437] = "openat2", [441] = "epoll_pwait2",
    [449] = "futex_waitv", [455] = "futex_wait",
};
/* clang-format on */

const char *syscall_name(int64_t number)
{
    static char numbered[NUMBER_LIMIT][sizeof("syscall_1023")];
    if (number < 0 || number >= NUMBER_LIMIT)
        return NULL;
    if (!names[number] && !numbered[number][0])
        snprintf(numbered[number], sizeof(numbered[number]), "syscall_%u", (uint32_t)number);
    return names[number] ? names[number] : numbered[number];
}

const char *syscall_named(const char *name)
{
    for (size_t i = 0; i < NUMBER_LIMIT; i++)
        if (names[i] && string_equal(names[i], name))
            return names[i];
    return NULL;
}

void syscall_arguments(const struct registers *registers,
                       uint64_t arguments[SYSCALL_ARGUMENT_COUNT])
{
    static const uint8_t x86_64[SYSCALL_ARGUMENT_COUNT] = {5, 4, 1, 10, 8, 9};
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        arguments[i] = registers->values[string_equal(HOST_ARCH->name, "x86_64") ? x86_64[i] : i];
}

enum timeout_form {
    FORM_NEVER,
    FORM_ALWAYS, /* the call is nothing but a timeout */
    FORM_MILLISECONDS,
    FORM_TIMESPEC,
    FORM_TIMEVAL,
    FORM_DEADLINE,
};

/* Reads and writes are missing, as a socket may have a timeout of its own. */
static const struct call_rule {
    const char *name;
    enum wait_reason reason;
    enum timeout_form form;
    uint8_t argument;
    enum lock_kind kind;
} rules[] = {
    {"epoll_wait", WAIT_IO, FORM_MILLISECONDS, 3},
    {"epoll_pwait", WAIT_IO, FORM_MILLISECONDS, 3},
    {"epoll_pwait2", WAIT_IO, FORM_TIMESPEC, 3},
    {"poll", WAIT_IO, FORM_MILLISECONDS, 2},
    {"ppoll", WAIT_IO, FORM_TIMESPEC, 2},
    {"select", WAIT_IO, FORM_TIMEVAL, 4},
    {"pselect6", WAIT_IO, FORM_TIMESPEC, 4},
    {"io_getevents", WAIT_IO, FORM_TIMESPEC, 4},
    {"mq_timedreceive", WAIT_IO, FORM_DEADLINE, 4},
    {"mq_timedsend", WAIT_IO, FORM_DEADLINE, 4},
    {"msgrcv", WAIT_IO},
    {"msgsnd", WAIT_IO},
    {"fsync", WAIT_IO},
    {"fdatasync", WAIT_IO},
    {"nanosleep", WAIT_SLEEP, FORM_ALWAYS},
    {"clock_nanosleep", WAIT_SLEEP, FORM_ALWAYS},
    {"pause", WAIT_SLEEP},
    {"rt_sigsuspend", WAIT_SLEEP},
    {"rt_sigtimedwait", WAIT_SLEEP, FORM_TIMESPEC, 2},
    {"wait4", WAIT_JOIN},
    {"waitid", WAIT_JOIN},
    {"futex", WAIT_OTHER, FORM_DEADLINE, 3},
    {"futex_waitv", WAIT_OTHER, FORM_DEADLINE, 3},
    {"futex_wait", WAIT_OTHER, FORM_DEADLINE, 4},
    {"semop", WAIT_LOCK, .kind = LOCK_SEMAPHORE},
    {"semtimedop", WAIT_LOCK, FORM_TIMESPEC, 3, LOCK_SEMAPHORE},
    {"flock", WAIT_LOCK, .kind = LOCK_RWLOCK},
};

static const struct call_rule *find_rule(const struct syscall_state *call)
{
    static const struct call_rule file_lock = {"fcntl", WAIT_LOCK, .kind = LOCK_RWLOCK};
    for (size_t i = 0; i < ARRAY_COUNT(rules); i++)
        if (string_equal(rules[i].name, call->name))
            return &rules[i];
    const int32_t command = call->arguments ? (int32_t)call->arguments[1] : 0;
    const bool locks = command == F_SETLKW || command == F_OFD_SETLKW;
    return locks && string_equal(call->name, file_lock.name) ? &file_lock : NULL;
}

/* 0 if it is not on the stack. */
static uint64_t duration_at(const struct syscall_state *call, uint64_t address, uint64_t unit_ns)
{
    const uint64_t offset = address - call->stack_pointer;
    if (offset > call->stack.size || call->stack.size - offset < 2 * sizeof(uint64_t))
        return 0;
    struct cursor cursor = cursor_over(call->stack);
    cursor_bytes(&cursor, offset);
    const uint64_t seconds = cursor_u64(&cursor);
    return MIN(seconds, UINT32_MAX) * NS_PER_S + cursor_u64(&cursor) * unit_ns;
}

static void read_timeout(const struct syscall_state *call, const struct call_rule *rule,
                         struct wait_site *site)
{
    if (rule->form == FORM_NEVER || rule->form == FORM_ALWAYS) {
        site->manner.timeout = rule->form == FORM_ALWAYS ? TIMEOUT_SET : TIMEOUT_NONE;
        site->only_timeout = rule->form == FORM_ALWAYS;
        return;
    }
    if (!call->arguments)
        return;
    const uint64_t value = call->arguments[rule->argument];
    const bool timed = rule->form == FORM_MILLISECONDS ? (int32_t)value >= 0 : value != 0;
    site->manner.timeout = timed ? TIMEOUT_SET : TIMEOUT_NONE;
    if (timed && rule->form == FORM_MILLISECONDS)
        site->timeout_ns = (uint32_t)value * NS_PER_MS;
    else if (timed && rule->form != FORM_DEADLINE)
        site->timeout_ns = duration_at(call, value, rule->form == FORM_TIMEVAL ? NS_PER_US : 1);
}

static bool transfers_data(const char *name)
{
    static const char *const stems[] = {"read", "write",   "pread",  "pwrite",  "recv",
                                        "send", "connect", "accept", "io_uring"};
    for (size_t i = 0; i < ARRAY_COUNT(stems); i++)
        if (string_starts_with(name, stems[i]))
            return true;
    return false;
}

void syscall_describe(const struct syscall_state *call, uint32_t pid, struct wait_site *site)
{
    site->manner.entry = ENTRY_SYSCALL;
    site->manner.syscall = call->name;
    if (!call->name || site->reason == WAIT_RUNQUEUE)
        return;
    const struct call_rule *rule = find_rule(call);
    if (!rule) {
        if (site->reason == WAIT_OTHER && transfers_data(call->name))
            site->reason = WAIT_IO;
        return;
    }
    read_timeout(call, rule, site);
    if (rule->reason == WAIT_LOCK)
        site->lock = (struct lock_ref){pid, rule->kind, LOCK_ADDRESS_OTHER};
    if (rule->reason == WAIT_LOCK || site->reason == WAIT_OTHER)
        site->reason = rule->reason;
}
