/* Needs no C library, so it builds for 32-bit x86 where none is installed. */

__attribute__((noinline)) static void hot(void)
{
    for (volatile unsigned count = 0; count < 200000000; count++)
        continue;
}

__attribute__((noinline)) static void outer(void)
{
    hot();
    __asm__ volatile("");
}

void begin(void) __asm__("_start");

void begin(void)
{
    outer();
#ifdef __i386__
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); /* exit(0) */
#endif
}
