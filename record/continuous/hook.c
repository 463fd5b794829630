#include "record/continuous/hook.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "common/cli/units.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAST_WAIT_NS (10 * NS_PER_S)
#define LAST_POLL_MS 10

static void drop_path(struct hook *hook, size_t index)
{
    char **paths = hook->paths.items;
    free(paths[index]);
    memmove((void *)&paths[index], (void *)&paths[index + 1],
            (--hook->paths.count - index) * sizeof(*paths));
}

/* In a process group of its own: Ctrl-C spares it, and a kill takes what it has started too. */
static int spawn(struct hook *hook)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    char *const arguments[] = {(char *)hook->program, hook->paths.items[0], NULL};
    const int code =
        posix_spawnp(&hook->pid, hook->program, &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static void start_next(struct hook *hook)
{
    hook->started_ns = monotonic_ns();
    hook->was_killed = false;
    const int code = spawn(hook);
    if (!code)
        return;
    message("--on-file: cannot run %s for %s: %s", hook->program, hook->paths.items[0],
            strerror(code));
    hook->pid = 0;
    drop_path(hook, 0);
}

static void watch_run(struct hook *hook)
{
    const char *path = hook->paths.items[0];
    int status = 0;
    if (waitpid(hook->pid, &status, WNOHANG) != 0) {
        if (status && !hook->was_killed)
            message("--on-file: %s failed for %s, with %s %d. The file stays", hook->program, path,
                    WIFEXITED(status) ? "status" : "signal",
                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
        hook->pid = 0;
        drop_path(hook, 0);
    } else if (!hook->was_killed && monotonic_ns() - hook->started_ns > hook->patience_ns) {
        message("--on-file: %s took over %s for %s, and was killed. The file stays", hook->program,
                format_duration(hook->patience_ns).text, path);
        kill(-hook->pid, SIGKILL);
        hook->was_killed = true;
    }
}

void hook_advance(struct hook *hook)
{
    if (hook->pid)
        watch_run(hook);
    while (!hook->pid && hook->paths.count)
        start_next(hook);
}

void hook_add(struct hook *hook, const char *path)
{
    if (!hook->program)
        return;
    if (hook->paths.count == HOOK_QUEUE_LIMIT) {
        message("--on-file: %s is %d files behind, and will not be run for %s", hook->program,
                HOOK_QUEUE_LIMIT, hook->paths.items[1]);
        drop_path(hook, 1);
    }
    vector_push(&hook->paths, string_format("%s%s", path[0] == '-' ? "./" : "", path));
    hook_advance(hook);
}

bool hook_awaits(const struct hook *hook, const char *name)
{
    VECTOR_EACH (path, &hook->paths)
        if (string_equal(path_basename(*path), name))
            return true;
    return false;
}

void hook_finish(struct hook *hook)
{
    for (hook_advance(hook); hook->paths.count && monotonic_ns() < hook->started_ns + LAST_WAIT_NS;
         hook_advance(hook))
        poll(NULL, 0, LAST_POLL_MS);
    VECTOR_EACH (path, &hook->paths) {
        if (path == hook->paths.items)
            message("--on-file: %s is still running for %s, as pid %d", hook->program, *path,
                    hook->pid);
        else
            message("--on-file: %s was not run for %s", hook->program, *path);
        free(*path);
    }
    vector_deinit(&hook->paths);
}
