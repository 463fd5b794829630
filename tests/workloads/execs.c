/*
 * execs thread|children COMMAND...: sleeps briefly in poll() and at once runs the command, in a
 * second thread or in each of twenty children.
 */
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_COUNT 20

static void *sleep_and_exec(void *command)
{
    char **words = command;
    poll(NULL, 0, 2);
    execv(words[0], words);
    _exit(1);
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    pthread_t thread;
    if (strcmp(arguments[1], "thread") == 0)
        return pthread_create(&thread, NULL, sleep_and_exec, arguments + 2) ?: pause();
    for (int i = 0; i < CHILD_COUNT; i++) {
        if (fork() == 0)
            sleep_and_exec(arguments + 2);
        wait(NULL);
    }
    return 0;
}
