/*
 * hold_up STEP...: a command that stops its own recorder for a known number of samples. Both are
 * measured in the command's CPU time, and so neither depends on how busy the machine is.
 *
 *     shallow=MS   works with a short stack
 *     deep=MS      works under 24 KiB of stack
 *     sync         waits until the recorder has read all samples so far
 *     stop, cont   stops the recorder, and lets it go on
 */
#include "tests/workloads/burn.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEEP_BYTES (24 * 1024)
#define SYNC_SLEEPS 3

NOINLINE static void shallow(double milliseconds)
{
    BURN_MS(milliseconds);
}

/* The kernel copies no page that was never touched, so samples in here may have cut stacks. */
NOINLINE static void touch_stack(void)
{
    char locals[DEEP_BYTES + 4096] = {0};
    __asm__ volatile("" : : "r"(locals) : "memory");
}

NOINLINE static void deep(double milliseconds)
{
    char locals[DEEP_BYTES];
    __asm__ volatile("" : : "r"(locals) : "memory");
    BURN_MS(milliseconds);
}

/* The rest of that line of the status of the recorder's main thread, until the next call. */
static const char *recorder_status(const char *label)
{
    static char line[256];
    snprintf(line, sizeof(line), "/proc/%d/status", getppid());
    FILE *file = fopen(line, "r");
    while (file && fgets(line, sizeof(line), file)) {
        if (strncmp(line, label, strlen(label)) == 0) {
            fclose(file);
            return line + strlen(label);
        }
    }
    abort();
}

static bool recorder_is_polling(void)
{
    return recorder_status("State:\t")[0] == 'S';
}

static long recorder_sleep_count(void)
{
    return strtol(recorder_status("voluntary_ctxt_switches:"), NULL, 10);
}

/* It reads its rings after each sleep, and wakes ten times a second. */
static void await_reading(void)
{
    for (int i = 0; i < SYNC_SLEEPS; i++) {
        const long before = recorder_sleep_count();
        while (recorder_sleep_count() == before || !recorder_is_polling())
            usleep(20000);
    }
}

static void stop_recorder(void)
{
    kill(getppid(), SIGSTOP);
    while (recorder_status("State:\t")[0] != 'T')
        usleep(2000);
}

NOINLINE int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        const char *step = arguments[i];
        if (strncmp(step, "shallow=", strlen("shallow=")) == 0)
            shallow(strtod(strchr(step, '=') + 1, NULL));
        else if (strncmp(step, "deep=", strlen("deep=")) == 0)
            touch_stack(), deep(strtod(strchr(step, '=') + 1, NULL));
        else if (strcmp(step, "sync") == 0)
            await_reading();
        else if (strcmp(step, "stop") == 0)
            stop_recorder();
        else if (strcmp(step, "cont") == 0)
            kill(getppid(), SIGCONT);
        else
            return 2;
    }
    return 0;
}
