#include "record/target/witness.h"

#include "common/base/file.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 1000

/* The kernel signals the youngest of a group first, so the witness has it before we can ask. */
static void answer_questions(int socket_fd)
{
    prctl(PR_SET_NAME, "signal-witness");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    for (int number; TEMP_FAILURE_RETRY(read(socket_fd, &number, sizeof(number))) > 0;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        const bool got = sigtimedwait(&wanted, NULL, &(struct timespec){0}) == number;
        send(socket_fd, &got, sizeof(got), MSG_NOSIGNAL);
    }
}

void witness_start(struct witness *witness)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        answer_questions(ends[1]);
        _exit(0);
    }
    close_variable(&ends[1]);
    if (pid < 0)
        close_variable(&ends[0]);
    else
        *witness = (struct witness){pid, ends[0]};
}

void witness_stop(struct witness *witness)
{
    if (!witness->pid)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    close_variable(&witness->socket_fd);
    witness->pid = 0;
}

bool witness_got(struct witness *witness, int signal_number)
{
    bool got = false;
    const int fd = witness->socket_fd;
    if (!witness->pid || send(fd, &signal_number, sizeof(signal_number), MSG_NOSIGNAL) < 0 ||
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS) != 1 ||
        read(fd, &got, sizeof(got)) != sizeof(got))
        witness_stop(witness);
    return got;
}
