/*
 * Starts krecord from inside a program that must not notice. A helper process, which shares our
 * memory and sends no signal when it ends, spawns krecord and leaves it an orphan. So the program
 * gets no SIGCHLD, its wait() sees nothing, and its fork handlers do not run.
 */
#include "record/api/client.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define HELPER_STACK_BYTES (256 * KIB)

struct spawn_job {
    const struct region_address *address;
    const char *program;
    char *const *arguments;
    char *const *environment;
    const char *failed_step; /* set by the helper, with the errno value */
    int failure;
};

/* From the library's directory: the build tree, lib/, and lib/x86_64-linux-gnu/. */
static const char *const places[] = {"", "/../bin", "/../../bin"};

/* A bare name is left for the search of PATH. */
static const char *find_recorder(char path[PATH_MAX])
{
    const char *chosen = secure_getenv("KRECORD");
    if (chosen && *chosen)
        return chosen;

    Dl_info library;
    char directory[PATH_MAX];
    if (!dladdr(places, &library) || !realpath(library.dli_fname, directory))
        return "krecord";
    *strrchr(directory, '/') = '\0';
    for (size_t index = 0; index < ARRAY_COUNT(places); index++) {
        if (snprintf(path, PATH_MAX, "%s%s/krecord", directory, places[index]) < PATH_MAX &&
            access(path, X_OK) == 0)
            return path;
    }
    return "krecord";
}

/* Ours, less what would make krecord profile itself. The caller frees the array. */
static char **recorder_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **kept = calloc(count + 1, sizeof *kept), **next = kept;
    for (size_t index = 0; kept && index < count; index++)
        if (strncmp(environ[index], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            *next++ = environ[index];
    return kept;
}

/* Leaves /dev/null on 0 and 1, standard error on 2, and 3 free. krecord closes the others. */
static void arrange_descriptors(void)
{
    close(STDIN_FILENO);
    const int null = open("/dev/null", O_RDWR);
    dup2(null, STDOUT_FILENO);
    if (fcntl(STDERR_FILENO, F_GETFD) != 0)
        dup2(null, STDERR_FILENO);
    close(3);
}

/* Before 2.24, glibc gives up spawning at any other signal, and a full set has some. */
static sigset_t resettable_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (int number = 1; number < NSIG; number++)
        if (number != SIGKILL && number != SIGSTOP && sigaction(number, NULL, NULL) == 0)
            sigaddset(&signals, number);
    return signals;
}

static int spawn_with_default_signals(const struct spawn_job *job)
{
    const sigset_t all = resettable_signals();
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    /* The last keeps an old glibc from running the fork handlers. */
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_USEVFORK);
    pid_t pid;
    const int failure =
        posix_spawnp(&pid, job->program, NULL, &attributes, job->arguments, job->environment);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* The socket is made here so that only krecord holds it: if that dies, requests fail at once. */
static int helper_main(void *argument)
{
    struct spawn_job *job = argument;
    setsid(); /* a Ctrl-C that the program survives must not end the recording */
    arrange_descriptors();
    int listener;
    if (region_listen(job->address, 0, &listener) < 0) {
        job->failed_step = "make a socket for";
        job->failure = errno;
    } else {
        job->failure = spawn_with_default_signals(job);
    }
    return 0;
}

/* Signals are blocked so that none of the program's handlers runs in the helper. */
static void run_helper(struct spawn_job *job, char *stack)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const pid_t helper =
        clone(helper_main, stack + HELPER_STACK_BYTES, CLONE_VM | CLONE_VFORK, job);
    if (helper < 0)
        job->failure = errno;
    else
        waitpid(helper, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

/* Since glibc 2.38 the header turns strtol() into a function that older versions lack. */
long first_strtol(const char *text, char **end, int base) __asm__("strtol");

/* As in gperftools, what is not a positive number is ignored. */
static const char *frequency_option(char *option, size_t size)
{
    const char *text = secure_getenv("CPUPROFILE_FREQUENCY");
    const long frequency_hz = text ? first_strtol(text, NULL, 10) : 0;
    snprintf(option, size, "-F%ld", frequency_hz);
    return frequency_hz > 0 ? option : NULL;
}

bool client_spawn_recorder(const struct region_address *address, const char *output_path)
{
    char program[PATH_MAX], pid[16], frequency[32];
    snprintf(pid, sizeof pid, "%d", getpid());
    const char *output = strcmp(output_path, "-") == 0 ? "./-" : output_path;
    const char *arguments[] = {
        "krecord", "--paused", "--region-fd=3", "-p",
        pid,       "-o",       output,          frequency_option(frequency, sizeof frequency),
        NULL};
    char **environment = recorder_environment();
    char *stack = malloc(HELPER_STACK_BYTES);
    struct spawn_job job = {
        .address = address,
        .program = find_recorder(program),
        .arguments = (char *const *)arguments,
        .environment = environment,
        .failed_step = "run",
    };
    if (environment && stack)
        run_helper(&job, stack);
    else
        job.failure = ENOMEM;
    free(stack);
    free((void *)environment);

    if (job.failure)
        dprintf(STDERR_FILENO, "libkrecord: cannot %s %s: %s%s\n", job.failed_step, job.program,
                strerror(job.failure),
                job.failure == ENOENT ? ". Put it on PATH, or set KRECORD to its path." : "");
    return !job.failure;
}
