#include "common/base/subprocess.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void subprocess_deinit(struct subprocess *process)
{
    buffer_deinit(&process->output);
    buffer_deinit(&process->diagnostics);
}

/* Returns 0 or an errno value. */
static int spawn(const char *const *arguments, const int standard_fds[3], pid_t *pid)
{
    AUTO_VECTOR string_vector environment = {0};
    for (char **entry = environ; *entry; entry++)
        if (!string_starts_with(*entry, "LC_ALL="))
            vector_push(&environment, *entry);
    vector_push(&environment, "LC_ALL=C");
    vector_push(&environment, NULL);

    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);
    if (code)
        return code;
    for (int fd = 0; fd < 3 && !code; fd++)
        code = posix_spawn_file_actions_adddup2(&actions, standard_fds[fd], fd);
    if (!code)
        code = posix_spawnp(pid, arguments[0], &actions, NULL, (char *const *)arguments,
                            (char *const *)environment.items);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

/* Reads until the pipe closes. Returns 0, or the errno value of why it gave up. */
static int read_output(struct subprocess *process, int fd)
{
    const uint64_t deadline_ns =
        process->timeout_ns ? monotonic_ns() + process->timeout_ns : UINT64_MAX;
    struct buffer *output = &process->output;
    for (uint64_t now_ns; (now_ns = monotonic_ns()) < deadline_ns;) {
        const int wait_ms = (int)MIN((deadline_ns - now_ns) / NS_PER_MS + 1, 60000);
        struct pollfd fds[] = {{fd, POLLIN}, {process->stop_fd ? *process->stop_fd : -1, POLLIN}};
        if (poll(fds, ARRAY_COUNT(fds), wait_ms) <= 0)
            continue;
        if (fds[1].revents)
            return ECANCELED;
        const ssize_t size = read(fd, buffer_reserve(output, 64 * KIB), 64 * KIB);
        if (size > 0)
            output->size += (size_t)size;
        else if (size == 0 || errno != EINTR)
            return 0;
    }
    return ETIMEDOUT;
}

static struct error *collect(struct subprocess *process, pid_t pid, int output_fd)
{
    const int code = read_output(process, output_fd);
    if (code)
        kill(pid, SIGKILL);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 && errno != ECHILD)
        return error_system(errno, "cannot wait for %s", process->arguments[0]);
    process->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (code != ETIMEDOUT)
        return code ? error_system(code, "%s did not finish", process->arguments[0]) : NULL;
    struct error *error = error_failed("%s did not finish in %g s", process->arguments[0],
                                       (double)process->timeout_ns / (double)NS_PER_S);
    error->system_code = ETIMEDOUT;
    return error;
}

struct error *subprocess_run(struct subprocess *process)
{
    const char *name = process->arguments[0];
    /* Files in memory for input and diagnostics leave one pipe, which cannot deadlock. */
    AUTO_CLOSE int input_fd = memfd_create("input", MFD_CLOEXEC);
    AUTO_CLOSE int diagnostics_fd = memfd_create("diagnostics", MFD_CLOEXEC);
    int ends[2];
    if (input_fd < 0 || diagnostics_fd < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "cannot run %s", name);
    AUTO_CLOSE int output_fd = ends[0];

    pid_t pid = 0;
    int code = fd_write_all(input_fd, process->input.data, process->input.size);
    lseek(input_fd, 0, SEEK_SET);
    if (!code)
        code = spawn(process->arguments, (int[]){input_fd, ends[1], diagnostics_fd}, &pid);
    close(ends[1]);
    if (code)
        return error_system(code, "cannot run %s", name);

    TRY(collect(process, pid, output_fd));
    lseek(diagnostics_fd, 0, SEEK_SET);
    return fd_read_all(diagnostics_fd, name, SIZE_MAX - 1, &process->diagnostics);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? string_copy(name) : NULL;
    const char *search_path = getenv("PATH");
    AUTO_FREE char *directories = string_copy(search_path ? search_path : "/usr/bin:/bin");
    char *rest = directories;
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        AUTO_FREE char *path = string_format("%s/%s", *directory ? directory : ".", name);
        if (is_program(path))
            return TAKE(path);
    }
    return NULL;
}
