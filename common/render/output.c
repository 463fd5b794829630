#include "common/render/output.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DRAIN_BYTES (64 * KIB)

static struct winsize terminal_size(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    return size;
}

void output_init(struct output *output, const char *path, bool may_page)
{
    *output = (struct output){.path = path && !string_equal(path, "-") ? path : NULL, .fd = -1};
    if (output->path || !isatty(STDOUT_FILENO))
        return;
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    const bool dumb = terminal && string_equal(terminal, "dumb");
    output->is_terminal = true;
    output->width = terminal_size().ws_col;
    output->colour = !dumb && !(no_colour && *no_colour);
    output->may_page = may_page && !dumb;
}

static bool overflows_screen(const struct buffer *text)
{
    size_t lines = 0;
    for (size_t i = 0; i < text->size; i++)
        lines += text->data[i] == '\n';
    return lines >= terminal_size().ws_row;
}

/* $PAGER is split at spaces, not given to a shell. Without a pager, the terminal does. */
static void start_pager(struct output *output)
{
    const char *setting = getenv("PAGER");
    AUTO_FREE char *command = string_copy(setting ? setting : "less");
    AUTO_VECTOR VECTOR(char *) arguments = {0};
    for (char *rest = command, *word; (word = strsep(&rest, " "));)
        if (*word)
            vector_push(&arguments, word);
    int ends[2];
    if (!arguments.count || pipe2(ends, O_CLOEXEC) != 0)
        return;
    vector_push(&arguments, NULL);
    setenv("LESS", "FRX", 0);
    setenv("LESSCHARSET", "utf-8", 0);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    pid_t pager = 0;
    if (posix_spawnp(&pager, arguments.items[0], &actions, NULL, arguments.items, environ) == 0) {
        signal(SIGINT, SIG_IGN); /* Ctrl-C is now the pager's, which must not be orphaned */
        output->pager = pager;
        output->fd = ends[1];
    } else {
        close(ends[1]);
    }
    close(ends[0]);
    posix_spawn_file_actions_destroy(&actions);
}

static void open_destination(struct output *output)
{
    output->fd = STDOUT_FILENO;
    if (output->path)
        output->fd = open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                          output->is_private ? 0600 : 0666);
    else if (output->may_page && overflows_screen(&output->buffer))
        start_pager(output);
    if (output->fd < 0)
        output->failure = errno;
}

static void flush(struct output *output)
{
    if (output->fd < 0 && !output->failure)
        open_destination(output);
    if (!output->failure)
        output->failure = fd_write_all(output->fd, output->buffer.data, output->buffer.size);
    output->buffer.size = 0;
}

void output_drain(struct output *output)
{
    if (output->buffer.size >= DRAIN_BYTES && !output->observer)
        flush(output);
}

void output_deinit(struct output *output)
{
    buffer_deinit(&output->buffer);
    if ((output->path || output->pager) && output->fd >= 0 && close(output->fd) != 0 &&
        !output->failure)
        output->failure = errno;
    output->fd = -1;
    if (output->pager)
        TEMP_FAILURE_RETRY(waitpid(output->pager, NULL, 0));
    output->pager = 0;
}

struct error *output_finish(struct output *output)
{
    flush(output);
    output_deinit(output);
    if (!output->failure || output->failure == EPIPE) /* the reader has seen enough */
        return NULL;
    return error_system(output->failure, "cannot write %s",
                        output->path ? output->path : "to standard output");
}
