/* gperftools_user SCENE [FILE]: a program written for gperftools. It fails if a check does. */
#include "tests/workloads/burn.h"

#include <errno.h>
#include <fcntl.h>
#include <gperftools/profiler.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check((condition), #condition)

static pthread_barrier_t barrier;
static volatile sig_atomic_t signals;

static void check(int holds, const char *text)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", text);
    exit(1);
}

static NOINLINE void outside(void)
{
    BURN_MS(50);
}

static NOINLINE void inside(void)
{
    BURN_MS(150);
}

static NOINLINE void *older_thread(void *unused)
{
    pthread_barrier_wait(&barrier);
    BURN_MS(150);
    return unused;
}

/* Lets the test see the file as it is at this moment. */
static void keep_copy(const char *path)
{
    FILE *from = fopen(path, "r"), *to = fopen("copy", "w");
    CHECK(from && to);
    for (int byte; (byte = getc(from)) != EOF;)
        putc(byte, to);
    fclose(from);
    fclose(to);
}

static void region(const char *path)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, older_thread, NULL);
    outside();
    CHECK(ProfilerStart(path));
    pthread_barrier_wait(&barrier);
    inside();
    pthread_join(thread, NULL);
    ProfilerStop();
    keep_copy(path);
    outside();
}

static void flush(const char *path)
{
    CHECK(ProfilerStart(path));
    inside();
    ProfilerFlush();
    keep_copy(path);
}

static void state(const char *path)
{
    struct ProfilerState now;
    ProfilerStop();
    CHECK(!ProfilingIsEnabledForAllThreads());
    CHECK(ProfilerStart("first"));
    CHECK(!ProfilerStart("refused"));
    ProfilerStop();
    CHECK(ProfilerStart(path));
    inside();
    ProfilerGetCurrentState(&now);
    CHECK(now.enabled && strcmp(now.profile_name, path) == 0 && now.samples_gathered > 0);
    ProfilerStop();
    ProfilerGetCurrentState(&now);
    CHECK(!now.enabled && !now.profile_name[0]);

    void *addresses[2];
    CHECK(ProfilerGetStackTrace(addresses, 2, 0, NULL) == 2);
    CHECK(addresses[1] == __builtin_return_address(0));
}

static void count_signal(int number)
{
    signals += number != 0;
}

static void undisturbed(const char *path)
{
    int ends[2];
    signal(SIGCHLD, count_signal);
    signal(SIGPROF, count_signal);
    CHECK(pipe(ends) == 0);
    const int next_fd = dup(ends[0]);
    close(next_fd);

    CHECK(ProfilerStart(path));
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    CHECK(dup(ends[0]) == next_fd);
    close(ends[1]);
    CHECK(poll(&(struct pollfd){.fd = ends[0]}, 1, 0) == 1);
    for (int fd = 3; fd < 100; fd++)
        close(fd);
    inside();
    ProfilerStop();
    CHECK(signals == 0);
}

static void forking(const char *path)
{
    CHECK(ProfilerStart(path));
    if (fork() == 0) {
        ProfilerStop();
        exit(0);
    }
    wait(NULL);
    inside();
}

static void plain(const char *unused)
{
    (void)unused;
    inside();
    outside();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(const char *path);
    } scenes[] = {
        {"region", region},           {"flush", flush},     {"state", state},
        {"undisturbed", undisturbed}, {"forking", forking}, {"plain", plain},
    };
    for (size_t index = 0; argc > 1 && index < sizeof scenes / sizeof *scenes; index++) {
        if (strcmp(argv[1], scenes[index].name) == 0) {
            scenes[index].play(argv[2]);
            return 0;
        }
    }
    return 2;
}
