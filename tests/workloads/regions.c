/*
 * regions [GO_FILE]: spends 300 ms in inside(), within regions, and more in outside(). A third of
 * each is in another thread, and a third in a child. With GO_FILE it first waits for that to exist.
 */
#include "record/api/krecord.h"
#include "tests/workloads/burn.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static NOINLINE void outside(void)
{
    BURN_MS(5);
}

static NOINLINE void inside(void)
{
    BURN_MS(5);
}

static void *work(void *unused)
{
    for (int round = 0; round < 10; round++) {
        outside();
        errno = EDOM;
        krecord_start();
        krecord_start();
        inside();
        krecord_stop();
        inside();
        krecord_stop();
        if (errno != EDOM)
            abort();
        outside();
    }
    return unused;
}

int main(int argc, char **argv)
{
    while (argc > 1 && access(argv[1], F_OK) != 0)
        usleep(10000);
    krecord_stop(); /* one too many must not swallow the next start */
    usleep(120000); /* until the library looks for an attached krecord again */
    work(NULL);

    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);

    if (fork() == 0) {
        work(NULL);
        return 0;
    }
    int status;
    wait(&status);
    return status != 0;
}
