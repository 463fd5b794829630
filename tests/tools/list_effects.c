/*
 * list_effects x86_64|aarch64: for each line of hexadecimal bytes, what that instruction does: the
 * registers that it writes, its access with size and opacity, and a constant and two terms.
 */
#include "common/operands/effect.h"

#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    effect_decoder *decode = effect_decoder_for(
        argc > 1 && strcmp(argv[1], "aarch64") == 0 ? &arch_aarch64 : &arch_x86_64);
    for (char line[128]; fgets(line, sizeof(line), stdin);) {
        uint8_t code[sizeof(line) / 2];
        const size_t size = strlen(line) / 2;
        for (size_t i = 0; i < size; i++)
            code[i] = (uint8_t)strtoul((char[]){line[2 * i], line[2 * i + 1], 0}, NULL, 16);
        const struct effect effect = decode((struct bytes){code, size});
        const struct register_term *terms = effect.address.terms;
        printf("%" PRIu32 " %" PRIu32 " %" PRIu32 " %d %" PRId64 " %u %" PRId64 " %u %" PRId64 "\n",
               effect.written, effect.access, effect.access_bytes, effect.is_opaque,
               effect.address.constant - (effect.is_relative ? effect.size : 0), terms[0].number,
               terms[0].factor, terms[1].number, terms[1].factor);
    }
    return 0;
}
