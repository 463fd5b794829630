/* Input: the machine code of a function, in which uprobes are to be placed. */
#include "record/locks/functions/exits.h"
#include "tests/fuzz/support/fuzz.h"

static uint64_t read_code(void *context, uint64_t address, uint8_t *bytes)
{
    const struct bytes *code = context;
    if (address >= code->size)
        return 0;
    memcpy(bytes, code->data + address, MIN(code->size - address, INSTRUCTION_LIMIT_BYTES));
    return code->size - address;
}

static void place_probes(instruction_decoder *decode, struct bytes code)
{
    const struct instruction_flow first = decode(code);
    REQUIRE(first.flow == FLOW_UNKNOWN ||
            (first.size > 0 && first.size <= MIN(code.size, INSTRUCTION_LIMIT_BYTES)));
    AUTO_VECTOR u64_vector exits = {0};
    if (!exits_find(&(struct code_reader){decode, &code, read_code}, 0, &exits))
        return;
    REQUIRE(exits.count > 0 && exits.count <= EXIT_LIMIT);
    VECTOR_EACH (address, &exits)
        REQUIRE(*address < code.size &&
                decode((struct bytes){code.data + *address, code.size - *address}).flow ==
                    FLOW_RETURN);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    place_probes(instruction_decode_x86_64, (struct bytes){data, size});
    place_probes(instruction_decode_aarch64, (struct bytes){data, size});
    return 0;
}
