/*
 * tasks MODE COUNT [MILLISECONDS]: threads and processes in the numbers and at the moments that are
 * hard on a recorder. It makes the file `ready` once it is set up, and some modes then wait for the
 * file `go`. At the end it prints the CPU time of all its tasks, in nanoseconds.
 */
#include "tests/workloads/burn.h"

#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define BATCH 8
#define BIRTHS_EACH 5

static int count;
static double milliseconds;
static int gate[2]; /* a pipe that gets a byte when all may go on */

static NOINLINE void hot(void)
{
    BURN_MS(milliseconds);
}

static void say_ready(void)
{
    close(creat("ready", 0644));
}

static void await_file(const char *pattern)
{
    glob_t found;
    while (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        usleep(2000);
    globfree(&found);
}

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, function, argument) != 0)
        abort();
    return thread;
}

static void *work(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    if (milliseconds > 0)
        hot();
    return unused;
}

static void *work_after_gate(void *unused)
{
    char byte;
    if (read(gate[0], &byte, 1) != 1 || write(gate[1], &byte, 1) != 1)
        abort();
    return work(unused);
}

static void open_gate_on_go(void)
{
    say_ready();
    await_file("go");
    if (write(gate[1], "", 1) != 1)
        abort();
}

static void start_child(void *(*function)(void *))
{
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        function(NULL);
        _exit(0);
    }
}

static void reap_children(void)
{
    while (waitpid(-1, NULL, __WNOTHREAD) > 0)
        continue;
}

static void short_threads(void)
{
    say_ready();
    for (int done = 0; done < count; done += BATCH) {
        pthread_t threads[BATCH];
        for (int i = 0; i < BATCH; i++)
            threads[i] = start(work, NULL);
        for (int i = 0; i < BATCH; i++)
            pthread_join(threads[i], NULL);
    }
}

static void fork_storm(void)
{
    say_ready();
    for (int done = 0; done < count; done += BATCH) {
        for (int i = 0; i < BATCH; i++)
            start_child(work);
        reap_children();
    }
}

static void run_gated(void *(*function)(void *))
{
    pthread_t *threads = calloc((size_t)count, sizeof(*threads));
    for (int i = 0; i < count; i++)
        threads[i] = start(function, NULL);
    open_gate_on_go();
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void pool(void)
{
    run_gated(work_after_gate);
}

static double used_ns(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
}

/* What it took to wait for the recorder, which is much on a slow machine. */
static double unrecorded_ns;

static void note_unrecorded(void)
{
    unrecorded_ns = used_ns(RUSAGE_SELF);
}

/* Has one child process and some threads, from the moment that krecord opens its output. */
static void *give_birth(void *unused)
{
    await_file("{.krecord-*,krecord.data}");
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note_unrecorded);
    pthread_t threads[BIRTHS_EACH - 1];
    for (int i = 0; i < BIRTHS_EACH - 1; i++) {
        usleep((useconds_t)(gettid() * 7919 % 60000));
        if (i == 1)
            start_child(work_after_gate);
        threads[i] = start(work_after_gate, NULL);
    }
    for (int i = 0; i < BIRTHS_EACH - 1; i++)
        pthread_join(threads[i], NULL);
    reap_children();
    return unused;
}

static void births(void)
{
    run_gated(give_birth);
}

static void *outlive_leader(void *leader)
{
    pthread_join(*(pthread_t *)leader, NULL);
    pool();
    return NULL;
}

static void leader_gone(void)
{
    static pthread_t leader;
    leader = pthread_self();
    start(outlive_leader, &leader);
    pthread_exit(NULL);
}

static void undumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    pool();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"short-threads", short_threads},
                 {"fork-storm", fork_storm},
                 {"pool", pool},
                 {"births", births},
                 {"leader-gone", leader_gone},
                 {"undumpable", undumpable}};
    if (argc < 3 || pipe(gate) != 0)
        return 2;
    count = (int)strtol(argv[2], NULL, 10);
    milliseconds = argc > 3 ? strtod(argv[3], NULL) : 0;
    for (size_t i = 0; i < sizeof(modes) / sizeof(modes[0]); i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            printf("%.0f\n", used_ns(RUSAGE_SELF) + used_ns(RUSAGE_CHILDREN) - unrecorded_ns);
            return 0;
        }
    }
    return 2;
}
