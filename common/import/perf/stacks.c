#include "common/import/perf/stacks.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

#define SMALLEST_BRANCH_STACK 8 /* that a CPU with call stacks has; all are powers of two */

void perf_stacks_init(struct perf_stacks *stacks, struct builder *builder,
                      struct code_finder finder, const char *arch)
{
    *stacks = (struct perf_stacks){.arch = string_equal(arch, arch_x86_64.name)    ? &arch_x86_64
                                           : string_equal(arch, arch_aarch64.name) ? &arch_aarch64
                                                                                   : NULL};
    struct tracker_options options = {.finder = finder, .arch = stacks->arch, .is_offline = true};
    if (stacks->arch)
        options.registers = stacks->arch->sample_layout;
    stacks->tracker = tracker_create(builder, &options);
}

void perf_stacks_deinit(struct perf_stacks *stacks)
{
    tracker_destroy(stacks->tracker);
    vector_deinit(&stacks->words);
}

static struct bytes bytes_of_words(const u64_vector *words)
{
    return (struct bytes){(const uint8_t *)words->items, words->count * WORD_BYTES};
}

bool perf_stacks_are_wasted(const struct perf_stacks *stacks, const struct file_event *event)
{
    const struct arch *arch = stacks->arch;
    if (!file_event_copies_stacks(event) || !arch)
        return file_event_copies_stacks(event);
    uint64_t missing = arch->sample_mask & ~event->attr.sample_regs_user;
    for (; missing; missing &= missing - 1) {
        const uint64_t below = arch->sample_mask & ((missing & -missing) - 1);
        const uint8_t slot = arch->sample_layout.slots[__builtin_popcountll(below)];
        if (slot == SLOT_PC || slot == arch->stack_pointer || slot == arch->frame_pointer ||
            (arch->has_link_register && slot == arch->return_address))
            return true;
    }
    return false;
}

/* perf asks for other registers than krecord does. Those that it left out are 0. */
static struct bytes in_our_layout(struct perf_stacks *stacks, uint64_t mask, struct bytes registers)
{
    struct cursor cursor = cursor_over(registers);
    const uint64_t wanted = stacks->arch->sample_mask;
    stacks->words.count = 0;
    for (uint64_t left = mask | wanted; left && registers.size; left &= left - 1) {
        const uint64_t bit = left & -left, value = mask & bit ? cursor_u64(&cursor) : 0;
        if (wanted & bit)
            vector_push(&stacks->words, value);
    }
    return bytes_of_words(&stacks->words);
}

/*
 * With --call-graph lbr the user part of the chain is the CPU's list of open calls. Returns the
 * length at which the chain is cut, which it is when that list is full.
 */
static uint32_t chain_from_branches(struct perf_stacks *stacks, const struct file_event *event,
                                    struct bytes branches, struct raw_stack *raw)
{
    const struct call_chain given = call_chain_split(raw->call_chain);
    u64_vector *words = &stacks->words;
    words->count = 0;
    vector_push(words, (uint64_t)PERF_CONTEXT_KERNEL);
    for (size_t i = 0; i < chain_length(given.kernel); i++)
        vector_push(words, chain_entry(given.kernel, i));
    vector_push(words, (uint64_t)PERF_CONTEXT_USER);
    const size_t entry_words = sizeof(struct perf_branch_entry) / WORD_BYTES;
    vector_push(words, given.user.size  ? chain_entry(given.user, 0)
                       : raw->in_kernel ? chain_entry(branches, 1) /* where the last call went */
                                        : raw->ip);
    for (size_t i = 0; i < chain_length(branches); i += entry_words)
        vector_push(words, chain_entry(branches, i) + 1); /* as if it were a return address */
    raw->call_chain = bytes_of_words(words);
    const size_t depth = event->deepest_branch_stack;
    const bool can_be_full = depth >= SMALLEST_BRANCH_STACK && !(depth & (depth - 1));
    return can_be_full ? (uint32_t)(chain_length(given.kernel) + 1 + depth) : UINT32_MAX;
}

/* The file does not have the kernel's limit, but a longer chain shows that it was not the default.
 */
static uint32_t chain_limit_of(const struct perf_event_attr *attr, struct bytes chain)
{
    const size_t marker_count = 2;
    if (attr->sample_max_stack)
        return attr->sample_max_stack;
    return chain_length(chain) > PERF_MAX_STACK_DEPTH + marker_count ? UINT32_MAX
                                                                     : PERF_MAX_STACK_DEPTH;
}

struct stack_result perf_stacks_take(struct perf_stacks *stacks, const struct file_event *event,
                                     const struct perf_sample *sample)
{
    const struct perf_event_attr *attr = &event->attr;
    struct raw_stack raw = sample->stack;
    raw.precise = attr->sample_type & PERF_SAMPLE_IP; /* like perf, charge it whatever the chain */
    uint32_t chain_limit = chain_limit_of(attr, raw.call_chain);
    enum call_graph call_graph = file_event_has_stacks(event) ? CALL_GRAPH_FP : CALL_GRAPH_NONE;
    if (file_event_copies_stacks(event)) {
        call_graph = CALL_GRAPH_DWARF;
        raw.registers = perf_stacks_are_wasted(stacks, event)
                            ? (struct bytes){0}
                            : in_our_layout(stacks, attr->sample_regs_user, raw.registers);
    } else if (file_event_has_call_branches(event) && sample->branches.size) {
        chain_limit = chain_from_branches(stacks, event, sample->branches, &raw);
    }
    tracker_set_call_graph(stacks->tracker, call_graph, chain_limit);
    return tracker_stack(stacks->tracker, &raw);
}
