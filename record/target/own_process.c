#include "record/target/own_process.h"

#include "common/base/clock.h"
#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define URGENT_NICE (-11)
/* glibc takes this signal over with the first thread, and its sigaction() refuses to touch it. */
#define LIBC_THREAD_SIGNAL 33
#define KERNEL_SIGSET_BYTES 8
#define MAPPED_BLOCK_BYTES (256 * 1024)

/* Were one of them closed, the recording might take its number, and get our messages. */
static void occupy_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
}

void raise_limit(int resource, struct rlimit *original)
{
    getrlimit(resource, original);
    setrlimit(resource, &(struct rlimit){original->rlim_max, original->rlim_max});
}

/*
 * A blocked signal is queued even if it is ignored. That suits SIGINT, which shells ignore for
 * their background jobs, but it would defeat nohup. None is left to kill us but those of a crash.
 */
static sigset_t handled_signals(void)
{
    static const int numbers[] = {SIGINT,  SIGQUIT,   SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD,  SIGXCPU,
                                  SIGALRM, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR,  SIGSTKFLT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
        sigaddset(&signals, numbers[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&signals, number);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

struct error *own_process_prepare(struct own_process *process)
{
    occupy_standard_descriptors();
    raise_limit(RLIMIT_NOFILE, &process->original_descriptor_limit);
    raise_limit(RLIMIT_MEMLOCK, &process->original_lock_limit);
    /* Where SIGCHLD is ignored, exit statuses are thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &process->original_child_action);
    syscall(SYS_rt_sigaction, LIBC_THREAD_SIGNAL, NULL, process->original_thread_action,
            KERNEL_SIGSET_BYTES);

    const sigset_t handled = handled_signals();
    sigset_t blocked = handled;
    sigaddset(&blocked, SIGPIPE); /* these two come with a write that fails, which says enough */
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &process->original_mask);
    process->signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    return process->signal_fd < 0 ? error_system(errno, "cannot receive signals") : NULL;
}

void own_process_deinit(struct own_process *process)
{
    witness_stop(&process->witness);
    close_variable(&process->signal_fd);
}

void own_process_restore(const struct own_process *process)
{
    setrlimit(RLIMIT_NOFILE, &process->original_descriptor_limit);
    setrlimit(RLIMIT_MEMLOCK, &process->original_lock_limit);
    sigaction(SIGCHLD, &process->original_child_action, NULL);
    syscall(SYS_rt_sigaction, LIBC_THREAD_SIGNAL, process->original_thread_action, NULL,
            KERNEL_SIGSET_BYTES);
    sigprocmask(SIG_SETMASK, &process->original_mask, NULL);
}

void own_process_reserve_descriptors(const struct own_process *process, size_t count)
{
    const rlim_t highest = MIN(count, process->original_descriptor_limit.rlim_max - 1);
    int fd = fcntl(process->signal_fd, F_DUPFD_CLOEXEC, (int)MIN(highest, INT32_MAX));
    close_variable(&fd);
}

/* Left to itself the threshold rises, and each file's large tables then fragment the heap. */
void own_process_keep_heap_small(void)
{
    mallopt(M_MMAP_THRESHOLD, MAPPED_BLOCK_BYTES);
}

uint64_t own_process_clock_offset_ns(void)
{
    AUTO_FREE char *text = file_read_text("/proc/self/timens_offsets");
    char *next = text ? strstr(text, "monotonic") : NULL;
    if (!next)
        return 0;
    const uint64_t seconds = (uint64_t)strtoll(next + strlen("monotonic"), &next, 10);
    return seconds * NS_PER_S + strtoull(next, NULL, 10);
}

struct received_signal own_process_next_signal(struct own_process *process)
{
    struct signalfd_siginfo info;
    if (read(process->signal_fd, &info, sizeof(info)) != sizeof(info))
        return (struct received_signal){0};
    const int number = (int)info.ssi_signo;
    return (struct received_signal){
        .number = number,
        .from_terminal = info.ssi_code == SI_KERNEL &&
                         (number == SIGINT || number == SIGQUIT || number == SIGHUP),
        .to_group = number != SIGCHLD && witness_got(&process->witness, number),
        .sender_pid = info.ssi_pid,
    };
}

/* A priority that the user chose is left alone, and no thread or child inherits ours. */
void own_thread_set_urgent(bool urgent)
{
    const int policy = SCHED_OTHER | SCHED_RESET_ON_FORK;
    if (getpriority(PRIO_PROCESS, 0) != (urgent ? 0 : URGENT_NICE) ||
        sched_getscheduler(0) != (urgent ? SCHED_OTHER : policy))
        return;
    if (sched_setscheduler(0, policy, &(struct sched_param){0}) == 0)
        setpriority(PRIO_PROCESS, 0, urgent ? URGENT_NICE : 0);
}
