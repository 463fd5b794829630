#include "tests/fuzz/support/fuzz.h"

#include "common/base/interner.h"

#include <stdio.h>

void out_of_memory(size_t wanted_bytes)
{
    fprintf(stderr, "out of memory: wanted %zu bytes\n", wanted_bytes);
    abort();
}

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

void fuzz_touch(struct bytes bytes)
{
    if (bytes.size)
        hash_bytes(bytes.data, bytes.size);
}

void fuzz_touch_string(const char *text)
{
    fuzz_touch((struct bytes){(const uint8_t *)text, strlen(text)});
}

bool fuzz_succeeded(struct error *error)
{
    const bool succeeded = !error;
    error_destroy(error);
    return succeeded;
}
