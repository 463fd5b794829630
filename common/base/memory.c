#include "common/base/memory.h"

#include <stdio.h>
#include <string.h>

void *allocate(size_t count, size_t item_size)
{
    void *memory = calloc(MAX(count, 1), MAX(item_size, 1));
    if (!memory)
        out_of_memory(count * item_size);
    return memory;
}

void *reallocate(void *memory, size_t count, size_t item_size)
{
    void *moved = reallocarray(memory, MAX(count, 1), MAX(item_size, 1));
    if (!moved)
        out_of_memory(count * item_size);
    return moved;
}

char *string_copy(const char *text)
{
    return string_copy_bytes(text, strlen(text));
}

char *string_copy_bytes(const void *bytes, size_t size)
{
    char *copy = reallocate(NULL, size + 1, 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory(strlen(format));
    return text;
}

char *string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = string_vformat(format, arguments);
    va_end(arguments);
    return text;
}
