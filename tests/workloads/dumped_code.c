/*
 * A stand-in for a JIT compiler that writes jit-PID.dump, and uses one address again and again.
 *
 * dumped_code STEP...
 *
 * NAME=MS   makes a function there, which calls callee(), and runs it for that much CPU time
 * hold      keeps what is logged from now on in memory until the exit
 * move=MS   moves the last function elsewhere, and runs it
 * damage    logs a record that cannot be
 * stub=MS   runs a function that keeps no frame pointer, like a trampoline of Python 3.12
 */
#include "tests/workloads/burn.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each calls one of its arguments, which are all the same. */
#ifdef __x86_64__
#define MACHINE EM_X86_64
#define CALL_OFFSET 4
static const uint8_t framed[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
static const uint8_t stub[] = {0x48, 0x83, 0xec, 0x08, 0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3};
#else
#define MACHINE EM_AARCH64
#define CALL_OFFSET 8
static const uint32_t framed[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#define stub framed
#endif

static FILE *dump;
static double run_ms;

static void put(uint64_t number, size_t size)
{
    fwrite(&number, size, 1, dump);
}

static void begin_record(uint32_t kind, size_t body_bytes)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    put(kind, 4);
    put(16 + body_bytes, 4);
    put((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, 8);
}

static void put_line(const char *address, uint32_t line, const char *file)
{
    put((uintptr_t)address, 8);
    put(line, 8);
    fwrite(file, strlen(file) + 1, 1, dump);
}

/* The Nth function begins at line 10 N of its script, and has its call in the next. */
static void log_load(const char *name, const char *code, uint32_t number)
{
    begin_record(2, 16 + 2 * 16 + sizeof("/script") + sizeof("\xff"));
    put((uintptr_t)code, 8);
    put(2, 8);
    put_line(code, 10 * number, "/script");
    put_line(code + CALL_OFFSET, 10 * number + 1, "\xff");
    begin_record(0, 40 + strlen(name) + 1 + sizeof(framed));
    put(0, 8);
    put((uintptr_t)code, 8);
    put((uintptr_t)code, 8);
    put(sizeof(framed), 8);
    put(number, 8);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(framed, sizeof(framed), 1, dump);
}

static void log_move(const char *from, const char *to, uint32_t number)
{
    begin_record(1, 48);
    put(0, 8);
    put((uintptr_t)to, 8);
    put((uintptr_t)from, 8);
    put((uintptr_t)to, 8);
    put(sizeof(framed), 8);
    put(number, 8);
}

static void open_dump(void)
{
    static char buffer[1 << 16];
    char path[64];
    snprintf(path, sizeof(path), "jit-%d.dump", (int)getpid());
    if (!(dump = fopen(path, "w+")))
        exit(EXIT_FAILURE);
    setvbuf(dump, buffer, _IOFBF, sizeof(buffer));
    const uint32_t header[10] = {0x4a695444, 1, sizeof(header), MACHINE, 0, (uint32_t)getpid()};
    fwrite(header, sizeof(header), 1, dump);
    fflush(dump);
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        exit(EXIT_FAILURE);
}

static NOINLINE void callee(void)
{
    BURN_MS(run_ms);
}

static NOINLINE void run(char *place, const void *code, size_t size)
{
    memcpy(place, code, size);
    __builtin___clear_cache(place, place + size);
    typedef void (*function)(void);
    ((void (*)(function, function, function, function))place)(callee, callee, callee, callee);
    __asm__ volatile("");
}

static char *map_stubs(void)
{
    const size_t size = 64 * 1024;
    char *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memcpy(block, stub, sizeof(stub));
    mprotect(block, size, PROT_READ | PROT_WRITE | PROT_EXEC);
    return block;
}

int main(int count, char **arguments)
{
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    open_dump();
    uint32_t number = 0;
    int holds = 0;
    for (int i = 1; i < count; i++) {
        const char *name = strsep(&arguments[i], "=");
        const int is_stub = strcmp(name, "stub") == 0;
        run_ms = arguments[i] ? strtod(arguments[i], NULL) : 0;
        if (strcmp(name, "hold") == 0) {
            holds = 1;
        } else if (strcmp(name, "damage") == 0) {
            begin_record(0, 0);
        } else if (strcmp(name, "move") == 0) {
            log_move(code, code + 64, number);
            code += 64;
        } else if (!is_stub) {
            log_load(name, code, ++number);
        }
        if (!holds)
            fflush(dump);
        if (run_ms > 0)
            run(is_stub ? map_stubs() : code, is_stub ? stub : framed,
                is_stub ? sizeof(stub) : sizeof(framed));
    }
    return fclose(dump) ? EXIT_FAILURE : EXIT_SUCCESS;
}
