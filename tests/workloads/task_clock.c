/*
 * task_clock FILE COMMAND...: runs the command, and writes to the file what perf's task clock
 * counted for it and its descendants, in nanoseconds. Like a recording's clocks, and unlike the
 * scheduler's, that includes the time that a hypervisor stole from them.
 */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(attr),
                                   .config = PERF_COUNT_SW_TASK_CLOCK,
                                   .inherit = 1,
                                   .exclude_kernel = 1};
    const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (count < 3 || fd < 0)
        return 2;
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvp(arguments[2], arguments + 2);
        _exit(127);
    }
    int status = 0;
    unsigned long long clock_ns = 0;
    if (wait(&status) < 0 || status != 0 || read(fd, &clock_ns, sizeof(clock_ns)) < 0)
        return 1;
    FILE *file = fopen(arguments[1], "w");
    return !file || fprintf(file, "%llu\n", clock_ns) < 0 || fclose(file) != 0;
}
