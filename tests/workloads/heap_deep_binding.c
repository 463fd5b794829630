/* Opens itself, built with -DPLUGIN, with RTLD_DEEPBIND, and has that free blocks of others. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef PLUGIN
void consume(char *given);
void consume(char *given)
{
    char *copy = strdup("copied");
    puts(copy);
    free(copy);
    free(given ? realloc(given, 5000) : NULL);
}
#else
/* PLUGIN [give] */
int main(int count, char **arguments)
{
    char *earlier = count > 2 ? malloc(40) : NULL;
    void *plugin = dlopen(arguments[1], RTLD_LAZY | RTLD_DEEPBIND);
    void (*consume)(char *) = plugin ? dlsym(plugin, "consume") : NULL;
    if (!consume)
        exit(1);
    consume(earlier);
}
#endif
