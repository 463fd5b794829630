/*
 * compare_epilogues FILE STEP: at every STEP-th call of a file of either architecture, checks the
 * frame that is read from the code against the compiler's own description. Prints how many calls
 * were compared, for how many the code gave an answer, and how many of those differ.
 */
#include "common/base/text.h"
#include "common/unwind/epilogue.h"
#include "common/unwind/frame_table.h"
#include "common/unwind/instruction.h"

#include <stdio.h>

static int32_t slot_of(const struct unwind_rule *rule, uint32_t number)
{
    for (uint32_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].number == number)
            return rule->saved[i].offset;
    return 0;
}

static bool agree(const struct arch *arch, const struct unwind_rule *a, const struct unwind_rule *b)
{
    return a->base_offset == b->base_offset &&
           slot_of(a, arch->return_address) == slot_of(b, arch->return_address) &&
           slot_of(a, arch->frame_pointer) == slot_of(b, arch->frame_pointer);
}

/* The last byte of each call. */
static void find_calls(const struct arch *arch, struct bytes code, uint64_t address,
                       u64_vector *calls)
{
    for (size_t at = 0; at < code.size;) {
        const struct bytes rest = {code.data + at, code.size - at};
        const uint32_t size = instruction_decoder_for(arch->name)(rest).size;
        at += MAX(size, 1);
        if (size == (arch->has_link_register ? 4 : 5) && at >= CALL_WINDOW_BYTES &&
            at <= code.size && arch->decode_call(code.data + at - CALL_WINDOW_BYTES).direct)
            vector_push(calls, address + at - 1);
    }
}

int main(int count, char **arguments)
{
    const uint64_t step = count == 3 ? strtoull(arguments[2], NULL, 10) : 0;
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    AUTO_ERROR struct error *error = step ? elf_file_open_path(arguments[1], &file)
                                          : error_usage("usage: compare_epilogues FILE STEP");
    AUTO_BUFFER struct buffer code = {0};
    if (!file || !elf_file_read_section(file, ".text", GIB, &code)) {
        fprintf(stderr, "%s\n", error ? error->message : "it has no code");
        return 1;
    }
    const struct arch *arch = string_equal(file->arch, "aarch64") ? &arch_aarch64 : &arch_x86_64;
    AUTO_VECTOR u64_vector calls = {0};
    find_calls(arch, buffer_bytes(&code), elf_file_section(file, ".text")->address, &calls);
    CLEANUP(interner_deinit) struct interner store = {0};
    struct frame_table *table = frame_table_create(file, arch, (struct debug_finder){0});
    frame_table_wait(table);
    size_t compared = 0, answered = 0, different = 0;
    for (size_t i = 0; i < calls.count; i += step) {
        const struct unwind_rule *told = frame_table_rule(table, calls.items[i], &store);
        if (told->kind != RULE_DESCRIBED || told->base_register != arch->stack_pointer)
            continue;
        const struct unwind_rule *read = epilogue_rule_in_file(arch, file, calls.items[i], &store);
        compared++;
        answered += read != NULL;
        different += read && !agree(arch, told, read);
    }
    frame_table_destroy(table);
    printf("%zu %zu %zu\n", compared, answered, different);
    return 0;
}
