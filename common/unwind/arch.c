#include "common/unwind/arch.h"

#include "common/base/cursor.h"

bool registers_load(struct registers *registers, struct register_layout layout, struct bytes words)
{
    if (words.size < layout.count * WORD_BYTES)
        return false;
    struct cursor cursor = cursor_over(words);
    for (size_t i = 0; i < layout.count; i++) {
        const uint64_t value = cursor_u64(&cursor);
        if (layout.slots[i] == SLOT_PC)
            registers->pc = value;
        else if (layout.slots[i] != SLOT_IGNORED)
            registers->values[layout.slots[i]] = value;
    }
    registers->stack_pointer_is_guess = false;
    return true;
}
