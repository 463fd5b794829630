/* phases FIRST_MS PAUSE_MS SECOND_MS [TOUCHED_MIB]: works, sleeps, and works in another function.
 */
#include "tests/workloads/burn.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

ALWAYS_INLINE void inlined_part(double milliseconds)
{
    BURN_MS(milliseconds);
}

static NOINLINE void first(double milliseconds)
{
    BURN_MS(milliseconds);
}

static NOINLINE void second(double milliseconds)
{
    inlined_part(milliseconds);
}

static void touch(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; memory != MAP_FAILED && at < size; at += 4096)
        ((volatile char *)memory)[at] = 1;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    if (argc > 4)
        touch(strtoul(argv[4], NULL, 10) << 20);
    first(strtod(argv[1], NULL));
    usleep((useconds_t)(strtod(argv[2], NULL) * 1000));
    second(strtod(argv[3], NULL));
    return 0;
}
