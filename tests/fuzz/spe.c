/* Input: a trace of Arm's SPE. */
#include "common/operations/spe.h"
#include "tests/fuzz/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t midrs[] = {0x481fd010, 0x480fd060, 0x410fd490};
    for (size_t i = 0; i < ARRAY_COUNT(midrs); i++) {
        struct spe_reader reader = {cursor_over((struct bytes){data, size}), midrs[i]};
        size_t count = 0;
        for (struct sampled_operation operation; spe_reader_next(&reader, &operation); count++) {
            REQUIRE(operation.kind < BRANCH_KIND_COUNT);
            REQUIRE(operation.access.level <= ACCESS_LEVEL_BEYOND_1);
            REQUIRE(operation.ip >> 55 == 0 || operation.ip >> 55 == 0x1ff);
        }
        REQUIRE(!reader.cursor.left && count + reader.damaged_count <= size);
    }
    return 0;
}
