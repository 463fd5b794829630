/* Spends about equal time in functions of the shapes that listings and graphs must get right. */
#include "tests/workloads/burn.h"

#define SHARE_MS 60

static volatile uint64_t sink;
static uint64_t counter;

ALWAYS_INLINE uint64_t scramble(uint64_t value)
{
    return (value * value + 7) % 1000003 * value % 999983; /* inlined line */
}

static NOINLINE void nested(uint32_t size)
{
    for (uint32_t row = 0; row < size; row++) {
        sink = row;
        for (uint32_t column = 0; column < size; column++)
            sink = scramble(sink + column); /* inlined call */
    }
}

static NOINLINE void atomic(uint32_t rounds)
{
    while (rounds--)
        __atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST);
}

static NOINLINE void dispatch(uint32_t rounds)
{
    static const void *const steps[] = {&&add, &&shift, &&flip, &&done};
#define NEXT_STEP goto *steps[rounds ? rounds-- % 3 : 3]
    NEXT_STEP;
add:
    sink += 3;
    NEXT_STEP;
shift:
    sink <<= 1;
    NEXT_STEP;
flip:
    sink ^= 5;
    NEXT_STEP;
done:;
}

static NOINLINE __attribute__((cold)) void rare(void)
{
    sink++;
}

/* The call of a cold function moves what follows it into parted.cold. */
static NOINLINE void parted(uint32_t rounds)
{
    if (rounds > 1) {
        rare();
        while (rounds--)
            sink = sink * sink + 1; /* cold line */
    }
    sink++;
}

static NOINLINE void recurse(uint32_t depth)
{
    if (depth)
        recurse(depth - 1); /* recursive call */
    else
        BURN_MS(SHARE_MS);
    sink++;
}

#define TEN(text) text text text text text text text text text text

/* NOLINTNEXTLINE(readability-function-size) */
static NOINLINE void huge(uint32_t rounds)
{
    TEN(TEN(TEN(if (sink == 1) sink += counter; if (sink == 2) sink -= counter;)))
    while (rounds--)
        sink = sink * sink + 3; /* huge's loop */
}

static NOINLINE void repeat(void (*function)(uint32_t), uint32_t argument)
{
    for (const uint64_t end_ns = thread_cpu_ns() + SHARE_MS * 1000000; thread_cpu_ns() < end_ns;)
        function(argument);
}

int main(void)
{
    repeat(nested, 200);
    repeat(nested, 201);
    repeat(atomic, 50000);
    repeat(dispatch, 200000);
    repeat(parted, 200000);
    repeat(huge, 500000);
    recurse(20);
    return 0;
}
