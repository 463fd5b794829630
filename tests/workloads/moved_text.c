/*
 * Code that no longer lies in its file's mapping. Each way works in crunch() for MILLISECONDS.
 *   moved_text MILLISECONDS huge       copies its code onto anonymous memory, as for huge pages
 *   moved_text MILLISECONDS memfd LIB  loads LIB (this file, built -shared) from a closed memfd
 *   moved_text MILLISECONDS stdin      the same, with nothing left that says where LIB came from
 *   moved_text MILLISECONDS reuse LIB  unloads LIB, and generates other code where it was
 */
#include "tests/workloads/burn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void worker(int milliseconds);
worker crunch;

NOINLINE void crunch(int milliseconds)
{
    BURN_MS(milliseconds); /* line of crunch */
}

#ifndef LIBRARY
extern char __executable_start[], etext[]; /* NOLINT(bugprone-reserved-identifier) */

#define ANY_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

static void move_own_code(void)
{
    const size_t page = (size_t)getpagesize();
    const size_t size = ((size_t)(etext - __executable_start) + page - 1) & -page;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, __executable_start, size);
    mprotect(copy, size, PROT_READ | PROT_EXEC);
    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, __executable_start);
    mprotect(__executable_start, size, ANY_ACCESS);
}

static worker *load_from_memory(int source)
{
    const int memory = memfd_create("plugin", 0);
    char bytes[4096], path[40];
    for (ssize_t size; (size = read(source, bytes, sizeof(bytes))) > 0;)
        if (write(memory, bytes, (size_t)size) != size)
            abort();
    close(source);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", memory);
    worker *run = (worker *)dlsym(dlopen(path, RTLD_NOW), "crunch");
    close(memory);
    return run;
}

static void generate_in_place_of(const char *path, int milliseconds)
{
#ifdef __x86_64__
    static const char loop[] = "\x48\xff\xcf\x75\xfb\xc3";
#else
    static const char loop[] = "\x00\x04\x00\xf1\xe1\xff\xff\x54\xc0\x03\x5f\xd6";
#endif
    const size_t page = (size_t)getpagesize();
    void *library = dlopen(path, RTLD_NOW);
    char *code = dlsym(library, "crunch"), *start = code - (size_t)code % page;
    dlclose(library);
    memset(mmap(start, 2 * page, ANY_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), 0xcc,
           2 * page);
    memcpy(code, loop, sizeof(loop));
    __builtin___clear_cache(code, code + sizeof(loop));
    while (thread_cpu_ns() < milliseconds * 1000000ULL)
        ((void (*)(long))code)(100000);
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    const int milliseconds = atoi(arguments[1]);
    if (strcmp(arguments[2], "reuse") == 0) {
        generate_in_place_of(arguments[3], milliseconds);
    } else if (strcmp(arguments[2], "huge") == 0) {
        move_own_code();
        crunch(milliseconds);
    } else {
        load_from_memory(count > 3 ? open(arguments[3], O_RDONLY) : STDIN_FILENO)(milliseconds);
    }
    return 0;
}
#endif
