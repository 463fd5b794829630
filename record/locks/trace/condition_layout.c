#include "record/locks/trace/condition_layout.h"

#include "common/base/text.h"

#define CODE_LIMIT_BYTES 256

/* The function sets flags in the 32 bits before the words, and stores nothing else so small. */
static bool stores_32_bits_at(struct bytes code, const char *arch, uint8_t offset)
{
    if (string_equal(arch, "aarch64")) {
        for (size_t i = 0; i + sizeof(uint32_t) <= code.size; i += sizeof(uint32_t)) {
            uint32_t instruction;
            memcpy(&instruction, code.data + i, sizeof(instruction));
            if ((instruction & 0xfffffc00) == (0xb9000000 | (uint32_t)offset / 4 << 10)) /* str */
                return true;
        }
        return false;
    }
    /* mov or or, to a register plus one byte of displacement. */
    static const uint8_t opcodes[] = {0x09, 0x83, 0x89, 0xc7};
    for (const uint8_t *at = code.data; at + 3 <= code.data + code.size; at++)
        if (memchr(opcodes, at[0], sizeof(opcodes)) && at[1] >> 6 == 1 && (at[1] & 7) != 4 &&
            at[2] == offset)
            return true;
    return false;
}

uint32_t condition_words_offset_in_code(struct bytes code, const char *arch)
{
    const bool is_new = stores_32_bits_at(code, arch, 28),
               is_old = stores_32_bits_at(code, arch, 36);
    if (!is_new && !is_old && stores_32_bits_at(code, arch, 4) && stores_32_bits_at(code, arch, 44))
        return 4; /* before 2.25: one word, and small members at both ends */
    return is_new == is_old ? 0 : is_new ? 32 : 40;
}

uint32_t condition_words_offset(struct binary *binary)
{
    VECTOR_EACH (symbol, &binary_functions(binary)->symbols) {
        const char *name = symbol->name ? symbol->name + strspn(symbol->name, "_") : "";
        if (symbol->flags & (SYMBOL_OLD_VERSION | SYMBOL_PLT) ||
            !(string_equal(name, "pthread_cond_init") ||
              string_starts_with(name, "pthread_cond_init@@")))
            continue;
        uint8_t code[CODE_LIMIT_BYTES];
        const size_t size = MIN(symbol->size, sizeof(code));
        if (binary->code && elf_file_read(binary->code, symbol->start, code, size))
            return condition_words_offset_in_code((struct bytes){code, size}, binary->code->arch);
    }
    return 0;
}
