/* Input: a count; that many operations, each a code and two signed varints; then stack memory. */
#include "common/unwind/expression.h"
#include "tests/fuzz/support/fuzz.h"

#define STACK_START 0x1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over((struct bytes){data, size});
    const size_t count = cursor_u8(&input);
    AUTO_FREE struct operation *operations = NEW_ARRAY(struct operation, count);
    for (size_t i = 0; i < count; i++) {
        operations[i].code = cursor_u8(&input);
        operations[i].first = (uint64_t)cursor_signed(&input);
        operations[i].second = (uint64_t)cursor_signed(&input);
    }
    const struct stack_copy stack = {STACK_START, cursor_bytes(&input, input.left)};
    struct registers registers = {0};
    for (size_t i = 0; i < REGISTER_LIMIT; i++)
        registers.values[i] = STACK_START + i;
    struct expression_input context = {&arch_x86_64, &registers, &stack, STACK_START};
    uint64_t value = 0;
    expression_evaluate(operations, count, &context, &value);
    context.arch = &arch_aarch64;
    expression_evaluate(operations, count, &context, &value);
    return 0;
}
