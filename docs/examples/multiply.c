/* multiply [COUNT]: multiplies two arrays, many times. See docs/tutorials/vector-multiply.md. */
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 1000000

__attribute__((noinline)) static void multiply(float *product, const float *left,
                                               const float *right, size_t count)
{
    for (size_t i = 0; i < count; i++)
        product[i] = left[i] * right[i];
}

int main(int argc, char **argv)
{
    const size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1024;
    float *numbers = count ? calloc(count, 3 * sizeof(float)) : NULL;
    if (!numbers)
        return 1;
    float *product = numbers, *left = numbers + count, *right = numbers + 2 * count;
    for (size_t i = 0; i < count; i++)
        left[i] = right[i] = (float)i;
    for (long round = 0; round < ROUNDS; round++)
        multiply(product, left, right, count);
    printf("%.0f\n", (double)product[count - 1]);
    free(numbers);
    return 0;
}
