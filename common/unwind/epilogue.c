#include "common/unwind/epilogue.h"

#include "common/base/text.h"
#include "common/unwind/code_path.h"

/* A tail call further away than this is not followed. */
#define REACH_BYTES (16 * KIB)

bool file_may_hold_musl(const struct elf_file *file)
{
    static const char *const foreign[] = {".interp", ".note.ABI-tag", ".gnu.version", ".gopclntab"};
    for (size_t i = 0; i < ARRAY_COUNT(foreign); i++)
        if (elf_file_section(file, foreign[i]))
            return false;
    return file->entry && elf_file_section(file, ".text");
}

static bool follows_call(const struct arch *arch, struct bytes code, size_t end)
{
    return end >= CALL_WINDOW_BYTES && end <= code.size &&
           (!arch->has_link_register || end % 4 == 0) &&
           arch->decode_call(code.data + end - CALL_WINDOW_BYTES).found;
}

/* x86 numbers one of the registers that a function preserves otherwise than DWARF does. */
static uint32_t machine_number(const struct arch *arch, uint32_t number)
{
    return arch == &arch_x86_64 && number == arch->frame_pointer ? 5 : number;
}

static const struct unwind_rule *rule_of_path(const struct arch *arch, const struct code_path *path,
                                              struct interner *store)
{
    AUTO_FREE struct unwind_rule *rule =
        allocate(1, sizeof(*rule) + REGISTER_LIMIT * sizeof(*rule->saved));
    rule->is_read_from_code = true;
    rule->return_register = arch->return_address;
    rule->base_register = arch->stack_pointer;
    rule->base_offset = path->depth + (arch->has_link_register ? 0 : WORD_BYTES);
    if (!arch->has_link_register)
        rule->saved[rule->saved_count++] =
            (struct saved_register){-WORD_BYTES, rule->return_register};
    for (uint32_t number = 0; number < arch->register_count; number++) {
        const int32_t depth = path->popped_at[machine_number(arch, number)];
        if (depth >= 0 && (arch->preserved >> number & 1 ||
                           (arch->has_link_register && number == arch->return_address)))
            rule->saved[rule->saved_count++] =
                (struct saved_register){depth - rule->base_offset, number};
    }
    const size_t size = sizeof(*rule) + rule->saved_count * sizeof(*rule->saved);
    return interner_key(store, interner_add(store, rule, size));
}

/* exit(main()), and the same for a thread: an indirect call, whose result goes to another. */
static bool is_start_of_thread(const struct arch *arch, struct bytes code, size_t end)
{
    static const char passes_on[] = "\x48\x89\xc7\xe8"; /* mov %rax, %rdi; call */
    const size_t size = sizeof(passes_on) - 1;
    if (code.size - end < size || arch->decode_call(code.data + end - CALL_WINDOW_BYTES).direct)
        return false;
    if (arch->has_link_register) /* the result is where the argument belongs */
        return follows_call(arch, code, end + size);
    return memcmp(code.data + end, passes_on, size) == 0 ||
           memcmp(code.data + end, passes_on + 1, size - 1) == 0;
}

const struct unwind_rule *epilogue_rule(const struct arch *arch, struct bytes code, size_t position,
                                        struct interner *store)
{
    const bool is_caller = follows_call(arch, code, position + 1);
    struct code_path path = code_path_start(position + is_caller, is_caller);
    if ((!arch->has_link_register || path.position % 4 == 0) &&
        code_path_search(&path, code,
                         arch == &arch_x86_64 ? &to_return_x86_64 : &to_return_aarch64))
        return rule_of_path(arch, &path, store);
    return is_caller && is_start_of_thread(arch, code, position + 1) ? rule_of_kind(RULE_ROOT)
                                                                     : NULL;
}

const struct unwind_rule *epilogue_rule_in_file(const struct arch *arch,
                                                const struct elf_file *file, uint64_t address,
                                                struct interner *store)
{
    const struct elf_segment *segment = elf_file_segment_at(file, address);
    const uint64_t position = segment ? address - segment->address : 0;
    if (!segment || position >= segment->file_size || !string_equal(file->arch, arch->name) ||
        !file->is_64_bit)
        return NULL;
    const size_t before = MIN(position, REACH_BYTES + address % WORD_BYTES);
    const size_t size = before + MIN(segment->file_size - position, REACH_BYTES);
    AUTO_FREE uint8_t *code = reallocate(NULL, size, 1);
    const struct unwind_rule *rule =
        elf_file_read(file, address - before, code, size)
            ? epilogue_rule(arch, (struct bytes){code, size}, before, store)
            : NULL;
    return rule && rule->kind == RULE_ROOT && !file_may_hold_musl(file) ? NULL : rule;
}

bool prologue_frame_bytes(struct bytes code, uint64_t *size)
{
    struct code_path path = code_path_start(0, false);
    if (!code_path_search(&path, code, &through_prologue_x86_64) ||
        path.depth > path.frame_pointer_depth)
        return false;
    *size = (uint64_t)(path.frame_pointer_depth - path.depth);
    return true;
}
