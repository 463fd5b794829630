/* Input: the text of a perf-PID.map. */
#include "common/symbols/jit_map.h"
#include "tests/fuzz/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t addresses[] = {0, 1, 0x1000, 0x1010, 0x7f0000000000, UINT64_MAX};
    CLEANUP(jit_query_deinit) struct jit_query query = {0};
    for (size_t i = 0; i < ARRAY_COUNT(addresses); i++)
        vector_push(&query.answers, (struct jit_answer){.address = addresses[i]});
    REQUIRE(jit_map_parse((struct bytes){data, size}, &query) <= size);
    VECTOR_EACH (answer, &query.answers)
        REQUIRE(!answer->name || answer->address - answer->start < answer->size);
    return 0;
}
