/* Input: a pprof profile, gzipped or not. */
#include "common/import/pprof/pprof.h"
#include "common/import/packing.h"
#include "tests/fuzz/support/importing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes file = {data, size};
    if (pprof_format.recognise(file) || packing_of(file))
        fuzz_import(file);
    return 0;
}
