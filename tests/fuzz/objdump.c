/* Input: what objdump prints of code at address 0. It is read as either architecture's. */
#include "common/code/disassembler.h"
#include "tests/fuzz/support/fuzz.h"

static void read_as(const struct architecture *architecture, struct bytes output)
{
    static const uint8_t bytes[4 * KIB];
    const struct machine_code code = {architecture, 0, {bytes, sizeof(bytes)}};
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_VECTOR instruction_vector instructions = {0};
    objdump_parse(output, &code, &arena, &instructions);
    uint64_t next = code.address;
    VECTOR_EACH (instruction, &instructions) {
        REQUIRE(instruction->address == next && instruction->size > 0);
        next += instruction->size;
    }
    REQUIRE(!instructions.count || next == sizeof(bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as(&x86_64_architecture, (struct bytes){data, size});
    read_as(&aarch64_architecture, (struct bytes){data, size});
    return 0;
}
