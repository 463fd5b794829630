#include "record/target/launch.h"

#include "common/base/file.h"
#include "common/base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static struct error *cannot_run(const char *program, int code)
{
    if (code != ENOENT || strchr(program, '/'))
        return error_system(code, "cannot run %s", program);
    if (access(program, X_OK) == 0)
        return error_failed("cannot run %s: it is not in PATH. Did you mean ./%s?", program,
                            program);
    return error_failed("cannot run %s: it is not in PATH", program);
}

struct error *launch_check(struct launch *launch, const char *program)
{
    const bool is_path = strchr(program, '/');
    AUTO_FREE char *found = is_path ? NULL : program_find(program);
    if (is_path ? access(program, X_OK) == 0 : found != NULL)
        return NULL;
    const int code = is_path ? errno : ENOENT;
    launch->ended = true;
    launch->exit_status = code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return cannot_run(program, code);
}

static bool sets_same_variable(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, "=") + 1) == 0;
}

const char *launch_plan_variable(const struct launch_plan *plan, const char *name)
{
    const char *value = getenv(name);
    const size_t length = strlen(name);
    VECTOR_EACH (change, &plan->environment)
        if (strncmp(*change, name, length) == 0 && (*change)[length] == '=')
            value = *change + length + 1;
    return value;
}

static void merge_environment(const string_vector *changes, string_vector *environment)
{
    for (char **variable = environ; *variable; variable++)
        vector_push(environment, *variable);
    VECTOR_EACH (change, changes) {
        size_t i = 0;
        while (i < environment->count && !sets_same_variable(*change, environment->items[i]))
            i++;
        vector_resize(environment, MAX(environment->count, i + 1));
        environment->items[i] = *change;
    }
    vector_push(environment, NULL);
}

/* We have threads, so nothing here may allocate. Returns only with an exit status. */
static int become_command(int socket_fd, const string_vector *arguments,
                          const string_vector *environment, const u32_vector *kept_fds,
                          const struct own_process *own)
{
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(socket_fd, &go, 1)) != 1)
        return EXIT_CANNOT_RUN; /* krecord has given up, or was killed */
    VECTOR_EACH (fd, kept_fds)
        fcntl((int)*fd, F_SETFD, 0);
    own_process_restore(own);
    execvpe(arguments->items[0], (char *const *)arguments->items,
            (char *const *)environment->items);
    const int code = errno;
    send(socket_fd, &code, sizeof(code), MSG_NOSIGNAL);
    return code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

struct error *launch_fork(struct launch *launch, const struct launch_plan *plan,
                          const struct own_process *own)
{
    AUTO_VECTOR string_vector arguments = {0};
    VECTOR_EACH (argument, &plan->arguments)
        vector_push(&arguments, *argument);
    vector_push(&arguments, NULL);
    AUTO_VECTOR string_vector environment = {0};
    merge_environment(&plan->environment, &environment);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot start %s", arguments.items[0]);
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        _exit(become_command(ends[1], &arguments, &environment, &plan->kept_fds, own));
    }
    close_variable(&ends[1]);
    if (pid < 0) {
        close_variable(&ends[0]);
        return error_system(errno, "cannot start %s", arguments.items[0]);
    }
    *launch = (struct launch){
        .pid = pid, .program = arguments.items[0], .held = true, .socket_fd = ends[0]};
    return NULL;
}

static void collect(struct launch *launch, int options)
{
    int status = 0;
    if (wait4(launch->pid, &status, options, &launch->usage) != launch->pid || WIFSTOPPED(status))
        return;
    launch->ended = true;
    launch->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The socket is closed by the exec, or brings the reason why there was none. */
struct error *launch_release(struct launch *launch)
{
    int code = 0;
    send(launch->socket_fd, "", 1, MSG_NOSIGNAL);
    const ssize_t size = TEMP_FAILURE_RETRY(read(launch->socket_fd, &code, sizeof(code)));
    close_variable(&launch->socket_fd);
    launch->held = false;
    if (size != sizeof(code))
        return NULL;
    collect(launch, 0);
    return cannot_run(launch->program, code);
}

void launch_cancel(struct launch *launch)
{
    if (!launch->held)
        return;
    kill(launch->pid, SIGKILL);
    waitpid(launch->pid, NULL, 0);
    close_variable(&launch->socket_fd);
    *launch = (struct launch){0};
}

bool launch_is_running(struct launch *launch)
{
    if (launch->pid && !launch->ended)
        collect(launch, WNOHANG);
    return launch->pid && !launch->ended;
}
