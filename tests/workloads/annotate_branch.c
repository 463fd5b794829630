/* Takes a branch at random, a million times. */
#include <stdint.h>

static uint32_t count_large(uint64_t state)
{
    uint32_t count = 0;
    for (int i = 0; i < 1000000; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        if (state >> 56 >= 128) /* unpredictable */
            count++;
    }
    return count;
}

int main(void)
{
    return count_large(1) == 0;
}
