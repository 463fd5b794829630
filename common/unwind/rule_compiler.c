#include "common/unwind/rule_compiler.h"

#include "common/base/library_memory.h"

#include <dwarf.h>

#define OPERATION_LIMIT 32
#define FRAME_RATION_BYTES (64 * MIB)

struct draft {
    const struct arch *arch;
    struct interner *store;
    struct unwind_rule *rule; /* with room for every register */
    struct computed_register computed[REGISTER_LIMIT + 1];
};

static const void *keep(struct draft *draft, const void *bytes, size_t size)
{
    return interner_key(draft->store, interner_add(draft->store, bytes, size));
}

static bool fits_offset(Dwarf_Word number)
{
    return (int64_t)number == (int32_t)number;
}

/* `is_place`: the operations say where the value is, so that it has yet to be read. */
static bool add_computed(struct draft *draft, uint32_t number, const Dwarf_Op *source, size_t count,
                         bool is_place)
{
    struct operation operations[OPERATION_LIMIT + 1];
    if (count > OPERATION_LIMIT)
        return false;
    for (size_t i = 0; i < count; i++)
        operations[i] = (struct operation){source[i].atom, source[i].number, source[i].number2};
    if (is_place)
        operations[count++] = (struct operation){DW_OP_deref};
    draft->computed[draft->rule->computed_count++] = (struct computed_register){
        keep(draft, operations, count * sizeof(*operations)), (uint32_t)count, number};
    return true;
}

static bool add_frame_address(struct draft *draft, Dwarf_Frame *frame)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0)
        return false;
    if (count == 1 && operations->atom == DW_OP_bregx &&
        operations->number < draft->arch->register_count && fits_offset(operations->number2)) {
        draft->rule->base_register = (uint8_t)operations->number;
        draft->rule->base_offset = (int32_t)operations->number2;
        return true;
    }
    draft->rule->base_register = FRAME_ADDRESS;
    return add_computed(draft, FRAME_ADDRESS, operations, count, false);
}

/* Whether the operations are just the frame address plus a constant. */
static bool is_frame_offset(const Dwarf_Op *operations, size_t count, int32_t *offset)
{
    if (count < 1 || count > 2 || operations[0].atom != DW_OP_call_frame_cfa)
        return false;
    *offset = count == 2 ? (int32_t)operations[1].number : 0;
    return count == 1 ||
           (operations[1].atom == DW_OP_plus_uconst && fits_offset(operations[1].number));
}

static bool add_register(struct draft *draft, Dwarf_Frame *frame, uint32_t number)
{
    struct unwind_rule *rule = draft->rule;
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, room, &operations, &count) != 0)
        return false;
    /* libdw calls some untouched registers undefined, so all but this one keep their value. */
    if (count == 0 && operations && number == rule->return_register)
        rule->kind = RULE_ROOT;
    if (count == 0)
        return true;

    const bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    int32_t offset = 0;
    const bool is_offset = is_frame_offset(operations, count, &offset);
    if (is_offset && !is_value) {
        rule->saved[rule->saved_count++] = (struct saved_register){offset, number};
        return true;
    }
    if (is_offset && offset == 0 && number == draft->arch->stack_pointer)
        return true;
    const bool is_register = count == 1 && operations->atom == DW_OP_regx;
    return add_computed(draft, number, operations, count, !is_value && !is_register);
}

static bool fill(struct draft *draft, Dwarf_Frame *frame)
{
    const int return_register = dwarf_frame_info(frame, NULL, NULL, &draft->rule->interrupts);
    if (return_register < 0 || return_register >= draft->arch->register_count)
        return false;
    draft->rule->return_register = (uint8_t)return_register;
    if (!add_frame_address(draft, frame))
        return false;
    for (uint32_t number = 0; number < draft->arch->register_count; number++)
        if (!add_register(draft, frame, number))
            return false;
    return true;
}

/*
 * On aarch64 a PLT pushes two words before it enters the dynamic linker's resolver, and glibc's
 * description leaves them out. It shows by a return address that lies in the caller's frame.
 */
static void take_in_plt_words(const struct arch *arch, struct unwind_rule *rule)
{
    bool is_resolver = false;
    for (uint32_t i = 0; i < rule->saved_count; i++)
        is_resolver |=
            rule->saved[i].number == rule->return_register && rule->saved[i].offset == WORD_BYTES;
    if (!is_resolver || !arch->has_link_register || rule->base_register != arch->stack_pointer)
        return;
    rule->base_offset = (int32_t)((uint32_t)rule->base_offset + 2 * WORD_BYTES);
    for (uint32_t i = 0; i < rule->saved_count; i++)
        rule->saved[i].offset = (int32_t)((uint32_t)rule->saved[i].offset - 2 * WORD_BYTES);
}

/* libdw makes room for whatever register a file names, and copies that for each saved state. */
static bool find_frame(Dwarf_CFI *table, uint64_t address, Dwarf_Frame **frame)
{
    library_memory_ration(FRAME_RATION_BYTES);
    const int status = dwarf_cfi_addrframe(table, address, frame);
    library_memory_ration(LIBRARY_MEMORY_UNLIMITED);
    return status == 0;
}

const struct unwind_rule *rule_compile(Dwarf_CFI *table, uint64_t address, const struct arch *arch,
                                       struct interner *store)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!table || !find_frame(table, address, &frame))
        return NULL;
    AUTO_FREE struct unwind_rule *rule =
        allocate(1, sizeof(*rule) + REGISTER_LIMIT * sizeof(*rule->saved));
    struct draft draft = {arch, store, rule};
    if (!fill(&draft, frame))
        return NULL;
    if (rule->kind == RULE_ROOT)
        return rule_of_kind(RULE_ROOT);
    take_in_plt_words(arch, rule);
    if (rule->computed_count)
        rule->computed =
            keep(&draft, draft.computed, rule->computed_count * sizeof(*draft.computed));
    return keep(&draft, rule, sizeof(*rule) + rule->saved_count * sizeof(*rule->saved));
}
