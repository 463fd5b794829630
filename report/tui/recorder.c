#include "report/tui/recorder.h"

#include "common/base/file.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_LINES 100
#define LONGEST_LINE_BYTES 1000
#define PIECE_BYTES (64 * KIB)
#define EXIT_POLL_MS 10

static char *find_krecord(void)
{
    AUTO_FREE char *own = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *beside =
        own ? string_format("%.*skrecord", (int)(path_basename(own) - own), own) : NULL;
    return beside && access(beside, X_OK) == 0 ? TAKE(beside) : program_find("krecord");
}

/* The command is not to inherit the signals that kreport ignores for its own sake. */
static int spawn(struct recorder_process *recorder, char *const *words, int output_fd, int error_fd)
{
    sigset_t ignored;
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    sigaddset(&ignored, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (isatty(STDIN_FILENO))
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, error_fd, STDERR_FILENO);
    const int code = posix_spawn(&recorder->pid, words[0], &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

struct error *recorder_start(struct recorder_process *recorder, const string_vector *arguments)
{
    AUTO_FREE char *program = find_krecord();
    if (!program)
        return error_failed("krecord is neither beside kreport nor in PATH. Install it, or pipe a "
                            "recording into kreport top -i -");
    AUTO_FREE char **words = NEW_ARRAY(char *, arguments->count + 2);
    words[0] = program;
    memcpy(words + 1, arguments->items, arguments->count * sizeof(*words));
    int recording[2] = {-1, -1}, log[2] = {-1, -1};
    const int code = pipe2(recording, O_CLOEXEC) != 0 || pipe2(log, O_CLOEXEC) != 0
                         ? errno
                         : spawn(recorder, words, recording[1], log[1]);
    recorder->recording_fd = recording[0];
    recorder->log_fd = log[0];
    close_variable(&recording[1]);
    close_variable(&log[1]);
    return code ? error_system(code, "cannot run %s", program) : NULL;
}

static void end_line(struct recorder_process *recorder)
{
    const char **lines = recorder->log.items;
    if (recorder->log.count == LOG_LINES) {
        free((void *)lines[0]);
        memmove(lines, lines + 1, --recorder->log.count * sizeof(*lines));
    }
    vector_push(&recorder->log, string_copy(buffer_string(&recorder->open_line)));
    recorder->open_line.size = 0;
}

/* If our own standard error is redirected, all of it goes there too. */
bool recorder_read_log(struct recorder_process *recorder)
{
    if (poll(&(struct pollfd){recorder->log_fd, POLLIN}, 1, 0) <= 0)
        return false;
    AUTO_FREE uint8_t *piece = allocate(PIECE_BYTES, 1);
    const ssize_t size = TEMP_FAILURE_RETRY(read(recorder->log_fd, piece, PIECE_BYTES));
    if (size > 0 && !isatty(STDERR_FILENO)) {
        UNUSED const int code = fd_write_all(STDERR_FILENO, piece, (size_t)size);
    }
    for (ssize_t i = 0; i < size; i++) {
        if (piece[i] == '\n')
            end_line(recorder);
        else if (recorder->open_line.size < LONGEST_LINE_BYTES)
            buffer_append_byte(&recorder->open_line, piece[i]);
    }
    if (size <= 0 && recorder->open_line.size)
        end_line(recorder);
    if (size <= 0)
        close_variable(&recorder->log_fd);
    return true;
}

void recorder_ask_to_end(const struct recorder_process *recorder, bool and_command)
{
    if (recorder->pid)
        kill(and_command ? -recorder->pid : recorder->pid, SIGTERM);
}

void recorder_wait(struct recorder_process *recorder)
{
    close_variable(&recorder->recording_fd);
    int status = 0;
    while (recorder->pid && !waitpid(recorder->pid, &status, WNOHANG)) {
        poll(&(struct pollfd){recorder->log_fd, POLLIN}, 1, EXIT_POLL_MS);
        recorder_read_log(recorder);
    }
    recorder_read_log(recorder);
    recorder->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    recorder->pid = 0;
}

void recorder_deinit(struct recorder_process *recorder)
{
    close_variable(&recorder->recording_fd);
    close_variable(&recorder->log_fd);
    VECTOR_EACH (line, &recorder->log)
        free((void *)*line);
    vector_deinit(&recorder->log);
    buffer_deinit(&recorder->open_line);
}
