/* Input: the raw data of a sample of AMD's IBS. */
#include "common/operations/ibs.h"
#include "tests/fuzz/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sampled_operation operation;
    if (!ibs_decode((struct bytes){data, size}, &operation))
        return 0;
    const struct access_row *access = &operation.access;
    REQUIRE(operation.kind < BRANCH_KIND_COUNT && access->level <= ACCESS_LEVEL_BEYOND_1);
    REQUIRE(!access->flags || access->flags & (ACCESS_LOADS | ACCESS_STORES));
    return 0;
}
