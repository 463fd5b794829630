/*
 * sorted_branch sorted|unsorted [PASSES]: sums the large half of some random bytes. Built at -O0,
 * its `if` is mispredicted half of the time on unsorted data, and hardly ever on sorted data.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 65536

static uint64_t sum_large(const uint8_t *data)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++) {
        if (data[i] >= 128) /* the branch */
            sum += data[i];
    }
    return sum;
}

int main(int argc, char **argv)
{
    static uint8_t data[COUNT];
    const int sorted = argc > 1 && strcmp(argv[1], "sorted") == 0;
    uint64_t state = 1, sum = 0;
    for (size_t i = 0; i < COUNT; i++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        data[i] = (uint8_t)(sorted ? i * 256 / COUNT : state >> 56);
    }
    for (long pass = argc > 2 ? strtol(argv[2], NULL, 10) : 1000; pass > 0; pass--)
        sum += sum_large(data);
    printf("%llu\n", (unsigned long long)sum);
    return 0;
}
