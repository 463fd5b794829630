#include "record/locks/trace/procfs.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "record/live/proc_text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_COPY_BYTES (64 * KIB)
#define STOP_PATIENCE_NS (2 * NS_PER_S)

static int open_task_file(struct task task, const char *name)
{
    AUTO_FREE char *path = string_format("/proc/%u/task/%u/%s", task.pid, task.tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* "running"; or the call's number, its six arguments if it is not -1, then SP and PC. */
enum thread_look procfs_parse_syscall(const char *text, struct blocked_state *state)
{
    uint64_t numbers[9];
    size_t count = 0;
    for (char *end; count < ARRAY_COUNT(numbers); text = end, count++) {
        numbers[count] = strtoull(text, &end, 0);
        if (end == text)
            break;
    }
    if (count != 3 && count != 9)
        return LOOK_RUNNING;
    *state = (struct blocked_state){.stack_pointer = numbers[count - 2],
                                    .pc = numbers[count - 1],
                                    .syscall = (int64_t)numbers[0]};
    if (count == 9)
        memcpy(state->arguments, numbers + 1, sizeof(state->arguments));
    /* A timed wait that a stop interrupted goes on under another number. */
    if (count == 9 && (numbers[0] == SYS_futex ||
                       (numbers[0] == SYS_restart_syscall && (numbers[2] & FUTEX_PRIVATE_FLAG) &&
                        numbers[2] <= (FUTEX_CLOCK_REALTIME | FUTEX_PRIVATE_FLAG | 15)))) {
        state->call = futex_call_from(numbers[1], numbers[2], numbers[3], numbers[4]);
        state->in_futex_wait = futex_call_waits(state->call);
    }
    return state->pc ? LOOK_BLOCKED : LOOK_GONE;
}

enum thread_look procfs_look(struct task task, struct blocked_state *state)
{
    char text[256] = {0};
    AUTO_CLOSE int fd = open_task_file(task, "syscall");
    if (fd >= 0 && read(fd, text, sizeof(text) - 1) >= 0)
        return procfs_parse_syscall(text, state);
    return errno == ESRCH || errno == ENOENT ? LOOK_GONE : LOOK_DENIED;
}

uint64_t procfs_status_number(struct task task, const char *label)
{
    AUTO_FREE char *status = file_read_text("/proc/%u/task/%u/status", task.pid, task.tid);
    for (char *rest = status; rest;) {
        const char *line = strsep(&rest, "\n");
        const char *last = strrchr(line, '\t');
        if (last && string_starts_with(line, label) && line[strlen(label)] == ':')
            return strtoull(last, NULL, 10);
    }
    return NOT_MEASURED;
}

uint64_t procfs_queued_ns(struct task task)
{
    const struct proc_turns turns = proc_read_turns(task.pid, task.tid);
    return turns.count ? turns.queued_ns : NOT_MEASURED;
}

size_t procfs_read_memory(struct task task, uint64_t address, void *bytes, size_t size)
{
    AUTO_CLOSE int fd = open_task_file(task, "mem");
    const ssize_t got = fd < 0 ? -1 : pread(fd, bytes, size, (off_t)address);
    return got < 0 ? 0 : (size_t)got;
}

static bool read_registers(pid_t tid, struct registers *registers)
{
    struct user_regs_struct user;
    struct iovec room = {&user, sizeof(user)};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) != 0 || room.iov_len != sizeof(user))
        return false;
#ifdef __x86_64__
    *registers = (struct registers){user.rip,
                                    {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi,
                                     user.rbp, user.rsp, user.r8, user.r9, user.r10, user.r11,
                                     user.r12, user.r13, user.r14, user.r15}};
#else
    *registers = (struct registers){.pc = user.pc};
    memcpy(registers->values, user.regs, sizeof(user.regs));
    registers->values[HOST_ARCH->stack_pointer] = user.sp;
#endif
    return true;
}

/*
 * False if it ended instead. The first look takes nothing, because the exit status of a launched
 * command is the session's; any other dead tracee must be reaped here, or its parent never could.
 */
static bool await_stop(struct task task, siginfo_t *stop)
{
    const uint64_t deadline_ns = monotonic_ns() + STOP_PATIENCE_NS;
    const int flags = __WALL | WNOHANG;
    for (*stop = (siginfo_t){0}; stop->si_pid == 0; usleep(100))
        if (waitid(P_PID, task.tid, stop, flags | WSTOPPED | WEXITED | WNOWAIT) != 0 ||
            (stop->si_pid == 0 && monotonic_ns() > deadline_ns))
            return false;
    if (stop->si_code == CLD_TRAPPED)
        return waitid(P_PID, task.tid, stop, flags | WSTOPPED) == 0;
    if (task.tid != task.pid || procfs_status_number(task, "PPid") != (uint64_t)getpid())
        waitid(P_PID, task.tid, stop, flags | WEXITED);
    return false;
}

bool procfs_stop_for_registers(struct task task, struct registers *registers)
{
    const pid_t tid = (pid_t)task.tid;
    siginfo_t stop;
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    if (!await_stop(task, &stop))
        return false;
    const bool have_registers = read_registers(tid, registers);
    /* It may have stopped for a signal of its own first, which it must still get. */
    const long signal = stop.si_status >> 8 == 0 ? stop.si_status : 0;
    ptrace(PTRACE_DETACH, tid, 0, signal);
    return have_registers;
}

uint32_t procfs_stack(struct tracker *tracker, struct task task, const struct registers *registers)
{
    const struct register_layout layout = HOST_ARCH->sample_layout;
    uint64_t words[REGISTER_LIMIT + 1] = {0};
    for (size_t i = 0; i < layout.count; i++)
        if (layout.slots[i] != SLOT_IGNORED)
            words[i] =
                layout.slots[i] == SLOT_PC ? registers->pc : registers->values[layout.slots[i]];
    AUTO_FREE uint8_t *memory = reallocate(NULL, STACK_COPY_BYTES, 1);
    const size_t size = procfs_read_memory(task, registers->values[HOST_ARCH->stack_pointer],
                                           memory, STACK_COPY_BYTES);
    const struct raw_stack stack = {
        .pid = task.pid,
        .tid = task.tid,
        .ip = registers->pc,
        .registers = {(const uint8_t *)words, layout.count * sizeof(*words)},
        .memory = {memory, size},
        .is_still = true,
    };
    return tracker_certain_stack(tracker, &stack);
}
