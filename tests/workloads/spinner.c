/* spinner MILLISECONDS: spins for that much CPU time on a lock that is never released. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

static pthread_spinlock_t taken;

static void leave(int signal_number)
{
    _exit(signal_number != SIGPROF);
}

int main(int argc, char **argv)
{
    const long duration_us = argc > 1 ? 1000 * strtol(argv[1], NULL, 10) : 1000;
    signal(SIGPROF, leave);
    setitimer(ITIMER_PROF,
              &(struct itimerval){.it_value = {duration_us / 1000000, duration_us % 1000000}},
              NULL);
    pthread_spin_init(&taken, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&taken);
    return pthread_spin_lock(&taken);
}
