/*
 * Calls run() in each library, and prints where that was. Usage: loader MODE MILLISECONDS LIB...
 * `close` unloads each afterwards, `keep` does not, and `fork` makes the call in a child.
 */
#include "tests/workloads/burn.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

NOINLINE int main(int count, char **arguments)
{
    for (int i = 3; i < count; i++) {
        void *library = dlopen(arguments[i], RTLD_NOW);
        void (*run)(double) = library ? (void (*)(double))dlsym(library, "run") : NULL;
        if (!run)
            return 1;
        dprintf(STDOUT_FILENO, "%p\n", (void *)run);
        const int forks = strcmp(arguments[1], "fork") == 0;
        if (forks && fork() > 0) {
            wait(NULL);
        } else {
            run(atof(arguments[2]));
            if (forks)
                _exit(0);
        }
        if (strcmp(arguments[1], "keep") != 0)
            dlclose(library);
    }
    return 0;
}
