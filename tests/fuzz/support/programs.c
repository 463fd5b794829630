/*
 * Stands in for subprocess_run(), through the linker's --wrap, so that fuzzing starts no program.
 * A simulated objdump turns each three bytes into an instruction: the code in a recording then
 * reaches the blocks, loops and graphs with any flow of control. No other program exists.
 */
#include "common/base/subprocess.h"
#include "common/base/text.h"

#include <errno.h>
#include <inttypes.h>

#define ORIGIN_OPTION "--adjust-vma="
#define INSTRUCTION_BYTES 3

static void simulate_objdump(struct subprocess *objdump, uint64_t origin)
{
    static const char *const forms[] = {
        "add %rax,%rbx",
        "mulpd %xmm0,%xmm1",
        "lock incl (%rdi)",
        "nop",
        "ret",
        "ud2",
        "jmp *%rax",
        "ldxr x0, [x1]",
        "fmul d0, d1, d2",
        "br x16",
        "jne ",
        "jmp ",
        "call ",
        "b.ne ",
        "b ",
        "bl ",
    };
    const struct bytes code = objdump->input;
    for (size_t at = 0; at + 1 < code.size; at += INSTRUCTION_BYTES) {
        const char *form = forms[code.data[at] % ARRAY_COUNT(forms)];
        buffer_printf(&objdump->output, " %" PRIx64 ":\t%s", origin + at, form);
        if (string_ends_with(form, " "))
            buffer_printf(&objdump->output, "0x%" PRIx64,
                          origin + at +
                              (uint64_t)((int8_t)code.data[at + 1] / 4) * INSTRUCTION_BYTES);
        buffer_append_byte(&objdump->output, '\n');
    }
}

struct error *simulated_run(struct subprocess *process) __asm__("__wrap_subprocess_run");

struct error *simulated_run(struct subprocess *process)
{
    for (const char *const *word = process->arguments; *word; word++) {
        if (string_starts_with(*word, ORIGIN_OPTION)) {
            simulate_objdump(process, strtoull(*word + strlen(ORIGIN_OPTION), NULL, 16));
            return NULL;
        }
    }
    return error_system(ENOENT, "cannot run %s", process->arguments[0]);
}
