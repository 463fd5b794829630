/* filter PASSES: picks the bright pixels out of noise. See docs/tutorials/sorted-branch.md. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PIXELS 200000

uint8_t pixels[PIXELS], bright[PIXELS];

void sort_pixels(void);

void sort_pixels(void)
{
    size_t counts[256] = {0};
    for (size_t i = 0; i < PIXELS; i++)
        counts[pixels[i]]++;
    for (size_t value = 0, at = 0; value < 256; at += counts[value++])
        memset(pixels + at, (int)value, counts[value]);
}

__attribute__((noinline)) static size_t keep_bright(void)
{
    size_t count = 0;
    for (size_t i = 0; i < PIXELS; i++)
        if (pixels[i] >= 128)
            bright[count++] = pixels[i];
    return count;
}

int main(int argc, char **argv)
{
    uint64_t noise = 1;
    for (size_t i = 0; i < PIXELS; i++) {
        noise = noise * UINT64_C(6364136223846793005) + 1;
        pixels[i] = (uint8_t)(noise >> 56);
    }
    /* sort_pixels(); */

    size_t kept = 0;
    for (long pass = argc > 1 ? strtol(argv[1], NULL, 10) : 1; pass > 0; pass--)
        kept += keep_bright();
    printf("%zu bright pixels\n", kept);
    return 0;
}
