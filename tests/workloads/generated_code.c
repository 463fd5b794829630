/*
 * A stand-in for a JIT compiler: runs a loop from anonymous memory, and writes /tmp/perf-PID.map.
 *
 * generated_code early|late MILLISECONDS MAP
 *
 * In the text MAP, each '@' becomes the loop's address. "late" writes it just before the exit.
 */
#include "tests/workloads/burn.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Counts its argument down to zero. */
#ifdef __x86_64__
static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

static void write_map(const char *text, const void *code)
{
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());
    FILE *map = *text ? fopen(path, "w") : NULL;
    if (!map)
        return;
    for (; *text; text++) {
        if (*text == '@')
            fprintf(map, "%lx", (unsigned long)code);
        else
            fputc(*text, map);
    }
    fclose(map);
    puts(path);
}

int main(int count, char **arguments)
{
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count != 4 || code == MAP_FAILED)
        return EXIT_FAILURE;
    memcpy(code, loop, sizeof(loop));
    __builtin___clear_cache(code, code + sizeof(loop));
    const int is_late = strcmp(arguments[1], "late") == 0;
    write_map(is_late ? "" : arguments[3], code);
    const uint64_t end_ns = thread_cpu_ns() + strtoull(arguments[2], NULL, 10) * 1000000;
    while (thread_cpu_ns() < end_ns)
        ((void (*)(long))code)(1000000);
    write_map(is_late ? arguments[3] : "", code);
    return EXIT_SUCCESS;
}
