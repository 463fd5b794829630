/*
 * two_callers HOW: two callers of one recursion that is deeper than a sample's copy of the stack.
 *   differ     parse() works on the way down, for a fifth of the time; evaluate() at the bottom
 *   alike      the same, but nothing on the stack tells the two apart; it ends its parent, krecord
 *   alternate  they take turns, far more often than samples are read
 *   large      there is no recursion, but a frame that is larger than the copy
 * Their work is in parsing() and evaluating(), so a stack shows whether it is right.
 */
#include "tests/workloads/burn.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define DEPTH 200

static volatile unsigned long sink;
static volatile int is_parsing, outlasts_recorder;
static volatile double level_ms, bottom_ms;

NOINLINE static void parsing(double milliseconds)
{
    BURN_MS(milliseconds);
}

NOINLINE static void evaluating(double milliseconds)
{
    BURN_MS(milliseconds);
}

/* However far the recorder has fallen behind, it finds the thread where the samples show it. */
static void end_recording(void)
{
    const pid_t recorder = getppid();
    kill(recorder, SIGTERM);
    while (getppid() == recorder)
        usleep(1000);
}

NOINLINE static void work(int at_bottom)
{
    if (at_bottom || level_ms > 0)
        (is_parsing ? parsing : evaluating)(at_bottom ? bottom_ms : level_ms);
    if (at_bottom && outlasts_recorder)
        end_recording();
    sink++;
}

NOINLINE static void descend(int depth, long mark)
{
    volatile char frame[1000];
    frame[0] = 1;
    work(depth == 0);
    if (depth)
        descend(depth - 1, mark);
    sink += frame[0] + mark;
}

NOINLINE static void parse(long mark)
{
    is_parsing = 1;
    descend(DEPTH, mark);
    sink++;
}

NOINLINE static void evaluate(long mark)
{
    is_parsing = 0;
    descend(DEPTH, mark);
    sink += 2;
}

NOINLINE static void large(void)
{
    char frame[100000];
    frame[0] = 0;
    __asm__ volatile("" : : "r"(frame) : "memory");
    for (int i = 0; i < 500; i++)
        evaluating(1);
    sink++;
}

int main(int count, char **arguments)
{
    const char *how = count > 1 ? arguments[1] : "";
    if (strcmp(how, "large") == 0) {
        large();
    } else if (strcmp(how, "alternate") == 0) {
        bottom_ms = 0.7;
        for (int i = 0; i < 500; i++) {
            parse(0);
            evaluate(0);
        }
    } else {
        level_ms = 0.5;
        parse(0);
        level_ms = 0;
        bottom_ms = 400;
        outlasts_recorder = strcmp(how, "alike") == 0;
        evaluate(strcmp(how, "differ") == 0);
    }
    return 0;
}
