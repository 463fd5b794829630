/* annotate_multiply ROUNDS: a fixed amount of multiplying, for a compiler to vectorise or not. */
#include "tests/workloads/burn.h"

#include <stdlib.h>

#define COUNT 1024

static NOINLINE void multiply(float *restrict product, const float *restrict left,
                              const float *restrict right)
{
    for (int i = 0; i < COUNT; i++)
        product[i] = left[i] * right[i]; /* hot line */
}

int main(int argc, char **argv)
{
    static float product[COUNT], left[COUNT], right[COUNT];
    for (int i = 0; i < COUNT; i++)
        left[i] = right[i] = (float)i;
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 100000; rounds > 0; rounds--)
        multiply(product, left, right); /* call line */
    return 0;
}
