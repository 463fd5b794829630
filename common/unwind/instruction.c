#include "common/unwind/instruction.h"

#include "common/base/text.h"

instruction_decoder *instruction_decoder_for(const char *arch)
{
    if (string_equal(arch, "x86_64"))
        return instruction_decode_x86_64;
    return string_equal(arch, "aarch64") ? instruction_decode_aarch64 : NULL;
}
