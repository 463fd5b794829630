#include "common/stacks/go_stacks.h"

#include "common/base/text.h"
#include "common/symbols/elf_symbols.h"

/* Go puts a function's closures right after it. */
#define CLOSURE_LIMIT 64

struct go_stacks {
    const struct builder *builder;
    VECTOR(struct symbol_table) functions; /* like the next; each is read at first need */
    VECTOR(bool) is_go;                    /* module N is at index N - 1 */
};

static bool is_in_go(struct go_stacks *go, const struct captured_frame *frame)
{
    while (go->is_go.count < frame->place.module) {
        const struct elf_file *file =
            builder_module(go->builder, (uint32_t)go->is_go.count + 1)->file;
        vector_push(&go->is_go, file && file_is_go(file));
    }
    return go->is_go.items[frame->place.module - 1];
}

/* The outermost unwound frame that the chain has too: the counts of both up to and with it. */
static bool find_shared_frame(const struct stack_draft *draft, size_t *frame_count,
                              size_t *chain_count)
{
    const struct bytes chain = draft->chain.user;
    const struct captured_frame *frames = draft->stack.frames.items;
    for (*frame_count = draft->stack.frames.count; *frame_count > draft->kernel_count;
         --*frame_count)
        for (*chain_count = 1; *chain_count <= chain_length(chain); ++*chain_count)
            if (chain_entry(chain, *chain_count - 1) == frames[*frame_count - 1].pc)
                return true;
    return false;
}

static const struct unwind_rule *rule_of(const struct stack_draft *draft, size_t index)
{
    return stack_draft_rule_at(draft,
                               draft->stack.frames.items[index].pc - (index > draft->kernel_count));
}

/* cgo links C into the same file. Go's own code is what .eh_frame does not describe. */
static bool is_go_code(struct go_stacks *go, const struct stack_draft *draft, size_t index)
{
    const struct captured_frame *frame = &draft->stack.frames.items[index];
    return is_in_go(go, frame) &&
           !stack_draft_is_in_eh_frame(draft, frame->pc - (index > draft->kernel_count));
}

/* Go gives every function that has a frame a frame pointer. */
static bool is_frameless(const struct stack_draft *draft, size_t index)
{
    const struct unwind_rule *rule = rule_of(draft, index);
    return rule->kind == RULE_DESCRIBED &&
           rule->base_offset == (draft->arch->has_link_register ? 0 : WORD_BYTES);
}

/* The chain passes over C's frames and over a bare leaf's caller, but the unwinder has them. */
static size_t with_unchained_callers(struct go_stacks *go, const struct stack_draft *draft,
                                     size_t count)
{
    while (count < draft->stack.frames.count &&
           (!is_go_code(go, draft, count - 1) ||
            (count == draft->kernel_count + 1 && is_frameless(draft, count - 1))))
        count++;
    return count;
}

static const struct symbol_table *functions_of(struct go_stacks *go, uint32_t module)
{
    if (go->functions.count < module)
        vector_resize(&go->functions, module);
    struct symbol_table *table = &go->functions.items[module - 1];
    if (!table->name_bytes) {
        symbol_table_keep(table, "", 1);
        go_functions_read(builder_module(go->builder, module)->file, table);
        symbol_table_finish(table);
    }
    return table;
}

static const char *name_at(struct go_stacks *go, const struct captured_frame *frame)
{
    const struct symbol *function =
        is_in_go(go, frame)
            ? symbol_table_at(functions_of(go, frame->place.module), frame->place.address)
            : NULL;
    return function ? function->name : NULL;
}

/* By name, which a function shares with the wrapper that jumps to it. */
static bool are_two_functions(struct go_stacks *go, const struct captured_frame *one,
                              const struct captured_frame *other)
{
    const char *const name = name_at(go, one), *const other_name = name_at(go, other);
    return name && other_name && strcmp(name, other_name) != 0;
}

/* The start of the function that a direct call before the return address leads to. */
static bool find_callee(struct stack_draft *draft, uint64_t return_address,
                        struct captured_frame *callee)
{
    uint8_t code[CALL_WINDOW_BYTES];
    if (!stack_draft_read_code(draft, return_address - sizeof(code), code, sizeof(code)))
        return false;
    const struct call_instruction call = draft->arch->decode_call(code);
    if (call.direct)
        *callee = stack_draft_frame_at(draft, return_address + (uint64_t)call.displacement);
    return call.direct;
}

/* No call leads to a goroutine's first function, but systemstack runs a closure named after it. */
static bool add_owner_of_closure(struct go_stacks *go, struct stack_draft *draft)
{
    const size_t count = draft->stack.frames.count;
    if (count < draft->kernel_count + 2 || !is_in_go(go, &draft->stack.frames.items[count - 2]))
        return false;
    const struct code_place place = draft->stack.frames.items[count - 2].place;
    const struct symbol_table *table = functions_of(go, place.module);
    const struct symbol *closure = symbol_table_at(table, place.address);
    const size_t index = closure ? (size_t)(closure - table->symbols.items) : 0;
    for (size_t back = 1; back <= MIN(index, CLOSURE_LIMIT); back++) {
        const struct symbol *owner = closure - back;
        if (string_starts_with(closure->name, owner->name) &&
            string_starts_with(closure->name + strlen(owner->name), ".func")) {
            vector_push(&draft->stack.frames,
                        (struct captured_frame){{place.module, owner->start}});
            return true;
        }
    }
    return false;
}

/*
 * A function that changes stacks without a frame pointer, as some releases' systemstack, mcall and
 * asmcgocall do, hides its caller from the chain. The call before the next return address may name
 * it. False if a frame is known to be missing.
 */
static bool add_hidden_caller(struct go_stacks *go, struct stack_draft *draft,
                              uint64_t return_address)
{
    const size_t last = draft->stack.frames.count - 1;
    struct captured_frame callee;
    if (!find_callee(draft, return_address, &callee))
        return !is_frameless(draft, last) || add_owner_of_closure(go, draft);
    if (are_two_functions(go, &callee, &draft->stack.frames.items[last]))
        vector_push(&draft->stack.frames, callee);
    return true;
}

/* A bare leaf that has just changed stacks has an old word where its return address was. */
static bool has_stale_caller(struct go_stacks *go, struct stack_draft *draft, size_t kept,
                             uint64_t return_address)
{
    struct captured_frame callee;
    return draft->stack.frames.count == kept + 1 && is_go_code(go, draft, kept - 1) &&
           find_callee(draft, return_address, &callee) &&
           are_two_functions(go, &callee, &draft->stack.frames.items[kept]);
}

/* Goes on with the chain's entries from `next`. Where a frame is missing, the stack is cut. */
static void join_chain(struct go_stacks *go, struct stack_draft *draft, size_t kept, size_t next)
{
    const struct bytes chain = draft->chain.user;
    draft->stack.frames.count = with_unchained_callers(go, draft, kept);
    if (has_stale_caller(go, draft, kept, chain_entry(chain, next)))
        draft->stack.frames.count = kept;
    bool is_whole = is_go_code(go, draft, draft->stack.frames.count - 1);
    for (; next < chain_length(chain); next++) {
        const uint64_t return_address = chain_entry(chain, next);
        if (is_go_code(go, draft, draft->stack.frames.count - 1))
            is_whole &= add_hidden_caller(go, draft, return_address);
        vector_push(&draft->stack.frames, stack_draft_frame_at(draft, return_address - 1));
        vector_last(&draft->stack.frames)->pc = return_address;
    }
    draft->end = is_whole ? WALK_ROOT : WALK_STUCK;
}

/* Where Go has called C, it has changed stacks, and the top of the new one can pass for a root. */
static bool ends_at_call_of_c(struct go_stacks *go, const struct stack_draft *draft)
{
    const size_t last = draft->stack.frames.count - 1;
    return last > draft->kernel_count && is_frameless(draft, last) && is_go_code(go, draft, last) &&
           !is_go_code(go, draft, last - 1);
}

static void rewrite(void *state, struct stack_draft *draft)
{
    if (!draft->unwound || !is_in_go(state, vector_last(&draft->stack.frames)))
        return;
    if (draft->end == WALK_ROOT && ends_at_call_of_c(state, draft))
        draft->end = WALK_STUCK;
    const struct bytes chain = draft->chain.user;
    const size_t length = chain_length(chain);
    if (!length || draft->chain_is_cut)
        return;
    const struct captured_frame root = stack_draft_frame_at(draft, chain_entry(chain, length - 1));
    size_t kept, next;
    if (!is_in_go(state, &root) || !find_shared_frame(draft, &kept, &next))
        return;
    /* The top of a runtime stack can pass for a root, so a whole walk may grow, but not shrink. */
    if (draft->end == WALK_ROOT && kept < draft->stack.frames.count)
        return;
    if (next < length) {
        join_chain(state, draft, kept, next);
    } else if (is_go_code(state, draft, kept - 1)) {
        draft->stack.frames.count = kept;
        draft->end = WALK_ROOT;
    }
}

static void destroy(void *state)
{
    AUTO_FREE struct go_stacks *go = state;
    VECTOR_EACH (table, &go->functions)
        symbol_table_deinit(table);
    vector_deinit(&go->functions);
    vector_deinit(&go->is_go);
}

struct rewriter go_stacks_create(const struct builder *builder)
{
    struct go_stacks *go = NEW(struct go_stacks);
    go->builder = builder;
    return (struct rewriter){go, rewrite, destroy};
}
