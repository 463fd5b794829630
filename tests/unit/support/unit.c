#include "tests/unit/support/unit.h"

#include "common/base/id_map.h"
#include "common/base/memory.h"
#include "common/cli/message.h"

#include <string.h>

void out_of_memory(size_t wanted_bytes)
{
    message_out_of_memory(wanted_bytes);
    abort();
}

void check_error(struct error *error, const char *text, const char *file, int line)
{
    const bool expected = text ? error && strstr(error->message, text) : !error;
    if (!expected)
        print_error("wanted: %s\ngot: %s\n", text ? text : "no error",
                    error ? error->message : "no error");
    error_destroy(error);
    if (!expected)
        _fail(file, line);
}

uint64_t random_next(uint64_t *seed)
{
    return hash_number(hash_number(++*seed));
}
