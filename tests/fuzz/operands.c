/* Input: a function's code. Each instruction is asked for its culprit and stride, on both CPUs. */
#include "common/operands/culprit.h"
#include "common/operands/stride.h"
#include "tests/fuzz/support/fuzz.h"

#define CODE_LIMIT_BYTES 512

static void study(const struct arch *arch, struct bytes code)
{
    CLEANUP(routine_deinit) struct routine routine;
    routine_init(&routine, arch, code);
    struct registers registers = {0};
    memcpy(registers.values, code.data, MIN(code.size, sizeof(registers.values)));
    for (uint32_t offset = 0; offset < routine.size; offset++) {
        if (!routine_has_instruction(&routine, offset))
            continue;
        const struct culprit culprit = culprit_find(&routine, offset);
        if (!culprit.access)
            continue;
        REQUIRE(routine_has_instruction(&routine, culprit.offset) && culprit.offset <= offset);
        sum_evaluate(&culprit.address, &registers);
        const struct stride stride = stride_find(&routine, culprit.offset);
        if (stride.is_known)
            stride_bytes(&stride, &registers);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size) {
        study(&arch_x86_64, (struct bytes){data, MIN(size, CODE_LIMIT_BYTES)});
        study(&arch_aarch64, (struct bytes){data, MIN(size, CODE_LIMIT_BYTES)});
    }
    return 0;
}
