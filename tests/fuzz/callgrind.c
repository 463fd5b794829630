/* Input: a file that callgrind wrote. */
#include "record/counters/callgrind.h"
#include "tests/fuzz/support/fuzz.h"

static void see_line(UNUSED void *context, const struct callgrind_line *line)
{
    fuzz_touch(line->object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    callgrind_is_complete((struct bytes){data, size});
    fuzz_succeeded(callgrind_parse((struct bytes){data, size}, see_line, NULL));
    return 0;
}
