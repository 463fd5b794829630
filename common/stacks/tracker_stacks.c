/* From what a sample saw to the id of its stack. */
#include "common/stacks/call_chain.h"
#include "common/stacks/process_code.h"

#define PLACES_KEPT 16

uint64_t tracker_register_mask(void)
{
    return HOST_ARCH->sample_mask;
}

static void begin_stack(struct tracker *tracker)
{
    sites_trim(&tracker->sites);
    tracker->frames.count = tracker->places.count = tracker->walked.count = 0;
}

static void add_site(struct tracker *tracker, struct code_site *site)
{
    vector_push(&tracker->frames, sites_frame(&tracker->sites, site));
    if (tracker->places.count < PLACES_KEPT)
        vector_push(&tracker->places, (struct code_place){site->module, site->address});
}

static void add_kernel_address(struct tracker *tracker, uint64_t address)
{
    add_site(tracker, sites_get(&tracker->sites, modules_kernel(&tracker->modules), address));
}

static uint32_t end_stack(struct tracker *tracker, uint32_t root)
{
    tracker->root = root;
    if (tracker->frames.count)
        namer_count_leaf(tracker->modules.namer, tracker->frames.items[0]);
    return stack_tree_add(&tracker->tree, root, tracker->frames.items, tracker->frames.count);
}

static struct process_code code_of(struct tracker *tracker, const struct tracked_thread *thread)
{
    return (struct process_code){tracker, thread->process, thread->tid};
}

/* Stops, with false, at the first that is not code. */
static bool add_return_addresses(struct process_code *code, struct bytes addresses, size_t first)
{
    const uint64_t mask = HOST_ARCH->code_address_mask();
    for (size_t i = first; i < chain_length(addresses); i++) {
        const uint64_t call = (chain_entry(addresses, i) & mask) - 1;
        if (!address_map_find(&code->process->map, call))
            return false;
        add_site(code->tracker, process_code_find(code, call));
    }
    return true;
}

static void add_sampled_address(struct process_code *code, const struct raw_stack *raw)
{
    if (raw->in_kernel)
        add_kernel_address(code->tracker, raw->ip);
    else
        add_site(code->tracker, process_code_find(code, raw->ip));
}

uint32_t tracker_leaf(struct tracker *tracker, const struct raw_stack *stack)
{
    struct process_code code =
        code_of(tracker, tracker_find_thread(tracker, stack->pid, stack->tid));
    begin_stack(tracker);
    add_sampled_address(&code, stack);
    return end_stack(tracker, STACK_EMPTY);
}

uint32_t tracker_leaf_in_file(struct tracker *tracker, const char *path, uint64_t address,
                              uint32_t weight)
{
    const uint32_t frame = tracker_frame_in_file(tracker, path, address);
    for (uint32_t i = 0; i < weight; i++)
        namer_count_leaf(tracker->modules.namer, frame);
    return stack_tree_add(&tracker->tree, STACK_EMPTY, &frame, 1);
}

uint32_t tracker_stack_of_returns(struct tracker *tracker, uint32_t pid, const uint64_t *addresses,
                                  size_t count, bool complete)
{
    struct process_code code = {tracker, tracker_find_process(tracker, pid), pid};
    const struct bytes words = {(const uint8_t *)addresses, count * WORD_BYTES};
    begin_stack(tracker);
    complete &= add_return_addresses(&code, words, 0);
    return end_stack(tracker, complete ? STACK_EMPTY : STACK_TRUNCATED);
}

/* Until the kernel has loaded a new program, samples carry the registers of the old one. */
static bool has_left_old_program(struct process *process, const struct raw_stack *raw, uint64_t pc)
{
    if (process->loading && raw->in_kernel && !address_map_find(&process->map, pc))
        return true;
    process->loading = false;
    return false;
}

static bool is_cut(const struct tracker *tracker, struct call_chain chain)
{
    return chain_length(chain.kernel) + chain_length(chain.user) >= tracker->kernel_chain_limit;
}

/* Where a frame-pointer chain ends, nothing tells whether that was the root. */
static struct stack_result stack_from_chain(struct process_code *code, const struct raw_stack *raw,
                                            struct call_chain chain)
{
    struct tracker *tracker = code->tracker;
    bool cut = is_cut(tracker, chain);
    if (chain.user.size && !has_left_old_program(code->process, raw, chain_entry(chain.user, 0))) {
        const uint64_t pc = raw->precise && !raw->in_kernel ? raw->ip : chain_entry(chain.user, 0);
        add_site(tracker, process_code_find(code, pc));
        cut &= add_return_addresses(code, chain.user, 1);
        cut |= tracker->call_graph == CALL_GRAPH_DWARF;
    } else if (!tracker->frames.count) {
        add_sampled_address(code, raw);
        cut = tracker->call_graph == CALL_GRAPH_DWARF;
    }
    return (struct stack_result){end_stack(tracker, cut ? STACK_TRUNCATED : STACK_EMPTY),
                                 .truncated = cut};
}

static bool is_in_go(const struct tracker *tracker, const struct code_site *site)
{
    return modules_get(&tracker->modules, site->module)->is_go;
}

/* The outermost walked frame that the chain has too: the counts of both up to and with it. */
static bool find_shared_frame(const walked_frames *walked, struct bytes chain, size_t *walked_count,
                              size_t *chain_count)
{
    for (*walked_count = walked->count; *walked_count > 0; --*walked_count)
        for (*chain_count = 1; *chain_count <= chain_length(chain); ++*chain_count)
            if (chain_entry(chain, *chain_count - 1) == walked->items[*walked_count - 1].pc)
                return true;
    return false;
}

/*
 * Go's runtime changes stacks to collect garbage, schedule and call the vdso, which puts the
 * callers out of the copy. But Go keeps frame pointers, and the kernel's chain follows those.
 */
static bool finish_go_stack(struct process_code *code, struct call_chain chain, enum walk_end end)
{
    struct tracker *tracker = code->tracker;
    const size_t length = chain_length(chain.user);
    size_t walked_count, next;
    if (!length || !is_in_go(tracker, vector_last(&tracker->walked)->site) ||
        is_cut(tracker, chain) ||
        !is_in_go(tracker, process_code_find(code, chain_entry(chain.user, length - 1))) ||
        !find_shared_frame(&tracker->walked, chain.user, &walked_count, &next))
        return false;
    /* The top of a runtime stack can pass for a root, so a whole walk may grow, but not shrink. */
    if (end == WALK_ROOT && walked_count < tracker->walked.count)
        return false;
    for (tracker->walked.count = walked_count; next < length; next++) {
        const uint64_t address = chain_entry(chain.user, next);
        vector_push(&tracker->walked,
                    (struct walked_frame){process_code_find(code, address - 1), address});
    }
    return true;
}

/* Drops the walked frames beyond the outermost one whose callers are known. */
static bool stitch(struct tracker *tracker, uint32_t thread, struct rooted_stack *callers)
{
    for (size_t count = tracker->walked.count; count > 0; count--) {
        if (stitcher_recall(&tracker->stitcher, thread, &tracker->walked.items[count - 1],
                            callers) &&
            callers->depth + count <= STACK_DEPTH_LIMIT) {
            tracker->walked.count = count;
            return true;
        }
    }
    return false;
}

static void remember_for_stitching(struct tracker *tracker, uint32_t thread, uint32_t root_depth)
{
    const size_t count = tracker->walked.count;
    for (uint32_t depth = 0; depth < count; depth++)
        stitcher_remember(
            &tracker->stitcher, thread, &tracker->walked.items[count - 1 - depth],
            (struct rooted_stack){tracker->tree.path.items[depth].parent, root_depth + depth});
}

static struct stack_result stack_from_walk(struct process_code *code, uint32_t thread,
                                           struct walk_input input, struct call_chain chain)
{
    struct tracker *tracker = code->tracker;
    const struct code_source source = {code, process_code_find, process_code_read};
    code->with_rules = true;
    input.code = &source;
    enum walk_end end = walk_stack(&input, &tracker->walked);
    if (finish_go_stack(code, chain, end))
        end = WALK_ROOT;

    struct rooted_stack callers = {STACK_EMPTY};
    struct stack_result result = {0};
    result.stitched = end == WALK_OFF_COPY && stitch(tracker, thread, &callers);
    result.truncated = end != WALK_ROOT && !result.stitched;
    VECTOR_EACH (frame, &tracker->walked)
        add_site(tracker, frame->site);
    result.stack = end_stack(tracker, result.truncated ? STACK_TRUNCATED : callers.id);
    if (!result.truncated)
        remember_for_stitching(tracker, thread, callers.depth);
    return result;
}

/* Between a precise event and its interrupt, the thread may have entered or left the kernel. */
static void add_kernel_frames(struct tracker *tracker, const struct raw_stack *raw,
                              struct bytes chain)
{
    if (raw->precise && !raw->in_kernel)
        return;
    if (raw->precise)
        add_kernel_address(tracker, raw->ip);
    for (size_t i = raw->precise; i < chain_length(chain); i++)
        add_kernel_address(tracker, chain_entry(chain, i) - (i > 0));
}

struct stack_result tracker_stack(struct tracker *tracker, const struct raw_stack *stack)
{
    if (tracker->call_graph == CALL_GRAPH_NONE)
        return (struct stack_result){tracker_leaf(tracker, stack)};
    const struct tracked_thread *thread = tracker_find_thread(tracker, stack->pid, stack->tid);
    struct process_code code = code_of(tracker, thread);
    const struct call_chain chain = call_chain_split(stack->call_chain);
    begin_stack(tracker);
    add_kernel_frames(tracker, stack, chain.kernel);

    struct walk_input input = {HOST_ARCH, .memory = stack->memory, .in_kernel = stack->in_kernel};
    if (tracker->call_graph == CALL_GRAPH_FP || stack->is_32_bit ||
        !registers_load(&input.registers, HOST_ARCH->sample_layout, stack->registers) ||
        has_left_old_program(thread->process, stack, input.registers.pc))
        return stack_from_chain(&code, stack, chain);
    return stack_from_walk(&code, thread->serial, input, chain);
}

size_t tracker_last_places(const struct tracker *tracker, const struct code_place **places)
{
    *places = tracker->places.items;
    return tracker->places.count;
}

uint32_t tracker_define_frame(struct tracker *tracker, struct code_place place)
{
    return sites_define_frame(&tracker->sites, place.module, place.address);
}

uint32_t tracker_last_stack_with(struct tracker *tracker, size_t index, uint32_t frame)
{
    u32_vector *frames = &tracker->frames;
    vector_push(frames, frame);
    memmove(frames->items + index + 1, frames->items + index,
            (frames->count - 1 - index) * sizeof(frame));
    frames->items[index] = frame;
    return stack_tree_add(&tracker->tree, tracker->root, frames->items, frames->count);
}
