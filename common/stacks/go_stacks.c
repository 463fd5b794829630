#include "common/stacks/go_stacks.h"

#include "common/symbols/elf_file.h"

struct go_stacks {
    const struct builder *builder;
    VECTOR(bool) is_go; /* module N is at index N - 1 */
};

bool file_is_go(const struct elf_file *file)
{
    return elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab");
}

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

static void rewrite(void *state, struct stack_draft *draft)
{
    const struct bytes chain = draft->chain.user;
    const size_t length = chain_length(chain);
    if (!draft->unwound || !length || draft->chain_is_cut ||
        !is_in_go(state, vector_last(&draft->stack.frames)))
        return;
    const struct captured_frame root = stack_draft_frame_at(draft, chain_entry(chain, length - 1));
    size_t kept, next;
    if (!is_in_go(state, &root) || !find_shared_frame(draft, &kept, &next))
        return;
    /* The top of a runtime stack can pass for a root, so a whole walk may grow, but not shrink. */
    if (draft->end == WALK_ROOT && kept < draft->stack.frames.count)
        return;
    for (draft->stack.frames.count = kept; next < length; next++)
        vector_push(&draft->stack.frames,
                    stack_draft_frame_at(draft, chain_entry(chain, next) - 1));
    draft->end = WALK_ROOT;
}

static void destroy(void *state)
{
    AUTO_FREE struct go_stacks *go = state;
    vector_deinit(&go->is_go);
}

struct rewriter go_stacks_create(const struct builder *builder)
{
    struct go_stacks *go = NEW(struct go_stacks);
    go->builder = builder;
    return (struct rewriter){go, rewrite, destroy};
}
