/* Input: a perf.data file. */
#include "common/import/perf/perf.h"
#include "tests/fuzz/support/importing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes file = {data, size};
    if (perf_format.recognise(file))
        fuzz_import(file);
    return 0;
}
