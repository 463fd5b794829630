/* Threads and a function whose names are syntax in one output format or another. */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <stddef.h>

static const char *const names[] = {
    "[NET 0]",       "a;b",    "say \"x\", y", "two\nlines", "\033[31mred",
    "half \xe4\xb8", "=1+cmd", "</script><b>", "tab\t\\",
};

/* The assembler takes any name in quotes. */
void marked_up(void) __asm__("\"=f<a&b>(x, 'y');]]></svg>\"");
NOINLINE void marked_up(void)
{
    BURN_MS(40);
}

static void *work(void *name)
{
    pthread_setname_np(pthread_self(), name);
    marked_up();
    return NULL;
}

int main(void)
{
    for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, (void *)names[i]);
        pthread_join(thread, NULL);
    }
    return 0;
}
