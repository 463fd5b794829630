/*
 * The string functions that the library, the compiler and libgcc's unwinder call. These copies are
 * hidden, so those calls reach nothing that the program or a sanitizer has replaced.
 */
#include "record/runtime/preload/linkage.h"

#include <stddef.h>

/* Keeps the compiler from seeing that a loop is the very function that it defines. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

INTERNAL void *copy_bytes(void *to, const void *from, size_t size) __asm__("memcpy");
INTERNAL void *fill_bytes(void *to, int byte, size_t size) __asm__("memset");
INTERNAL int compare_bytes(const void *a, const void *b, size_t size) __asm__("memcmp");
INTERNAL size_t measure_string(const char *text) __asm__("strlen");
INTERNAL int compare_strings(const char *a, const char *b) __asm__("strcmp");
INTERNAL const char *find_character(const char *text, int wanted) __asm__("strchr");

void *copy_bytes(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((char *)to)[i] = ((const char *)from)[i];
        OPAQUE(i);
    }
    return to;
}

void *fill_bytes(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((char *)to)[i] = (char)byte;
        OPAQUE(i);
    }
    return to;
}

int compare_bytes(const void *a, const void *b, size_t size)
{
    const unsigned char *left = a, *right = b;
    for (size_t i = 0; i < size; i++)
        if (left[i] != right[i])
            return left[i] - right[i];
    return 0;
}

size_t measure_string(const char *text)
{
    size_t length = 0;
    for (; text[length]; length++)
        OPAQUE(length);
    return length;
}

int compare_strings(const char *a, const char *b)
{
    return compare_bytes(a, b, measure_string(a) + 1);
}

const char *find_character(const char *text, int wanted)
{
    for (; *text != (char)wanted; text++)
        if (!*text)
            return NULL;
    return text;
}
