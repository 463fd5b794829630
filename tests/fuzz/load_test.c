/* Input: what fio or iperf3 prints. */
#include "record/load_test/results.h"
#include "tests/fuzz/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = string_copy_bytes(data, size);
    CLEANUP(arena_deinit) struct arena arena = {0};
    for (enum load_test test = 0; test < LOAD_TEST_COUNT; test++) {
        struct load_test_record result = {test};
        AUTO_ERROR struct error *error =
            (test < LOAD_SEND ? parse_fio : parse_iperf)(text, &arena, &result);
        fuzz_touch_string(error ? error->message : result.tool);
        REQUIRE(error || (result.duration_ns && result.bytes != NOT_MEASURED));
    }
    return 0;
}
