/* From what a sample saw to the id of its stack: capture, then the rewriters, then the builder. */
#include "common/stacks/beyond_copy.h"
#include "common/stacks/generated_code.h"
#include "common/stacks/still_thread.h"

static struct captured_frame frame_of_site(struct code_site *site)
{
    return (struct captured_frame){.place = {site->module, site->address},
                                   .known_id = &site->frame};
}

struct captured_frame stack_draft_frame_at(const struct stack_draft *draft, uint64_t address)
{
    return frame_of_site(process_code_find(draft->code, address));
}

struct captured_frame stack_draft_unknown_frame(const struct stack_draft *draft, uint64_t address)
{
    return (struct captured_frame){
        .place = {builder_unknown_module(draft->code->tracker->builder), address}};
}

bool stack_draft_is_generated(const struct stack_draft *draft, const struct captured_frame *frame)
{
    return frame->place.module == draft->code->process->generated_module;
}

const struct unwind_rule *stack_draft_rule_at(const struct stack_draft *draft, uint64_t address)
{
    return process_code_find(draft->code, address)->rule;
}

bool stack_draft_is_in_eh_frame(const struct stack_draft *draft, uint64_t address)
{
    struct tracker *tracker = draft->code->tracker;
    const struct code_site *site = process_code_find(draft->code, address);
    return tracker_module_file(tracker, site->module) &&
           sites_function(&tracker->sites, site).start;
}

bool stack_draft_read_code(const struct stack_draft *draft, uint64_t address, void *bytes,
                           size_t size)
{
    return process_code_read(draft->code, address, bytes, size);
}

static struct process_code code_of(struct tracker *tracker, const struct tracked_thread *thread)
{
    return (struct process_code){tracker, thread->process, thread->tid};
}

static struct stack_draft *begin_draft(struct process_code *code, const struct raw_stack *raw)
{
    struct tracker *tracker = code->tracker;
    if (tracker->segment != builder_segment(tracker->builder)) {
        tracker->segment = builder_segment(tracker->builder);
        sites_forget_frames(&tracker->sites);
        stitcher_deinit(&tracker->stitcher);
    }
    sites_trim(&tracker->sites);
    struct stack_draft *draft = &tracker->draft;
    *draft = (struct stack_draft){.stack = draft->stack,
                                  .end = WALK_ROOT,
                                  .raw = raw,
                                  .arch = tracker->options.arch,
                                  .code = code};
    draft->stack.frames.count = 0;
    draft->segment = tracker->segment;
    return draft;
}

/* `thread` is its serial number, for a stack that may be stitched; else 0. */
static struct stack_result finish_draft(struct tracker *tracker, uint32_t thread)
{
    struct stack_draft *draft = &tracker->draft;
    struct captured_stack *stack = &draft->stack;
    VECTOR_EACH (rewriter, &tracker->rewriters)
        rewriter->rewrite(rewriter->state, draft);
    if (stack->frames.count >= STACK_LIMIT_FRAMES - WALK_DEPTH_LIMIT) {
        stack->frames.count = STACK_LIMIT_FRAMES - WALK_DEPTH_LIMIT;
        draft->end = WALK_TOO_DEEP;
    }

    if (draft->code->process->follower)
        generated_code_date_frames(draft);
    if (draft->is_inferred && !thread)
        draft->end = WALK_STUCK;

    uint32_t root_depth = 0;
    stack->root = draft->end == WALK_ROOT ? STACK_EMPTY : STACK_TRUNCATED;
    const struct sighting sample = {thread, draft->raw->clock_ns};
    const bool may_stitch = thread && draft->unwound && draft->end == WALK_OFF_COPY;
    struct stack_result result = {
        .stitched = may_stitch && look_beyond_copy(tracker, sample) &&
                    stitcher_finish(&tracker->stitcher, sample, stack, &root_depth),
    };
    result.truncated = stack->root == STACK_TRUNCATED;
    result.stitched |= draft->is_inferred && !result.truncated;
    result.stack = builder_stack(tracker->builder, stack, 1);
    tracker->unwound_count += thread && draft->unwound;
    if (thread && draft->unwound && !result.truncated && !draft->is_inferred)
        stitcher_remember(&tracker->stitcher, sample, stack, root_depth, tracker->builder);
    else if (may_stitch && result.truncated)
        note_cut_stack(tracker);
    return result;
}

static void add_kernel_address(struct stack_draft *draft, uint64_t address)
{
    struct tracker *tracker = draft->code->tracker;
    const struct code_finder *finder = &tracker->options.finder;
    const uint32_t loadable =
        finder->loadable_module ? finder->loadable_module(finder->context, address) : 0;
    if (!loadable && !tracker->kernel_module)
        tracker->kernel_module = finder->kernel_module(finder->context);
    vector_push(
        &draft->stack.frames,
        frame_of_site(sites_get(&tracker->sites, loadable ?: tracker->kernel_module, address)));
    draft->kernel_count++;
}

static void add_user_address(struct stack_draft *draft, uint64_t address)
{
    vector_push(&draft->stack.frames, stack_draft_frame_at(draft, address));
}

/* Stops, with false, at the first that is not code. */
static bool add_return_addresses(struct stack_draft *draft, struct bytes addresses, size_t first)
{
    const struct arch *arch = draft->code->tracker->options.arch;
    const uint64_t mask = arch ? arch->code_address_mask() : UINT64_MAX;
    for (size_t i = first; i < chain_length(addresses); i++) {
        const uint64_t call = (chain_entry(addresses, i) & mask) - 1;
        if (!address_map_find(&draft->code->process->map, call))
            return false;
        add_user_address(draft, call);
    }
    return true;
}

static void add_guest(struct stack_draft *draft)
{
    static const struct symbol_level level = {"[guest]"};
    static const struct frame_symbol symbol = {LANGUAGE_OF_MODULE, {&level, 1}};
    struct tracker *tracker = draft->code->tracker;
    if (!tracker->guest_module)
        tracker->guest_module = builder_add_module(
            tracker->builder, named_module_of_ours(MODULE_SYMBOLIC, "[guest]"), (struct bytes){0});
    vector_push(&draft->stack.frames, (struct captured_frame){{tracker->guest_module}, &symbol});
    draft->kernel_count++;
}

static void add_sampled_address(struct stack_draft *draft)
{
    if (draft->raw->in_guest)
        add_guest(draft);
    else if (draft->raw->in_kernel)
        add_kernel_address(draft, draft->raw->ip);
    else
        add_user_address(draft, draft->raw->ip);
}

uint32_t tracker_leaf(struct tracker *tracker, const struct raw_stack *stack)
{
    struct process_code code =
        code_of(tracker, tracker_find_thread(tracker, stack->pid, stack->tid));
    add_sampled_address(begin_draft(&code, stack));
    tracker->draft.is_leaf_only = true;
    return finish_draft(tracker, 0).stack;
}

uint32_t tracker_stack_of_returns(struct tracker *tracker, uint32_t pid, const uint64_t *addresses,
                                  size_t count, bool complete)
{
    struct process_code code = {tracker, tracker_find_process(tracker, pid), pid};
    const struct bytes words = {(const uint8_t *)addresses, count * WORD_BYTES};
    const struct raw_stack raw = {.pid = pid, .tid = pid};
    struct stack_draft *draft = begin_draft(&code, &raw);
    if (!add_return_addresses(draft, words, 0) || !complete)
        draft->end = WALK_STUCK;
    return finish_draft(tracker, 0).stack;
}

uint32_t tracker_kernel_stack(struct tracker *tracker, struct bytes addresses)
{
    struct process_code code = {tracker};
    struct stack_draft *draft = begin_draft(&code, NULL);
    for (size_t i = 0; i < chain_length(addresses); i++)
        add_kernel_address(draft, chain_entry(addresses, i) - 1);
    draft->stack.root = STACK_EMPTY;
    return builder_stack(tracker->builder, &draft->stack, 0);
}

uint32_t tracker_symbolic_stack(struct tracker *tracker, const struct captured_stack *stack)
{
    return builder_stack(tracker->builder, stack, 0);
}

/* Until the kernel has loaded a new program, samples carry the registers of the old one. */
static bool has_left_old_program(struct process *process, const struct raw_stack *raw, uint64_t pc)
{
    if (process->loading && raw->in_kernel && !address_map_find(&process->map, pc))
        return true;
    process->loading = false;
    return false;
}

/* Where a frame-pointer chain ends, nothing tells whether that was the root. */
static void capture_chain(struct stack_draft *draft)
{
    const struct raw_stack *raw = draft->raw;
    const struct bytes chain = draft->chain.user;
    const bool should_unwind = draft->code->tracker->options.call_graph == CALL_GRAPH_DWARF;
    bool cut = draft->chain_is_cut;
    if (chain.size && !has_left_old_program(draft->code->process, raw, chain_entry(chain, 0))) {
        add_user_address(draft, raw->precise && !raw->in_kernel ? raw->ip : chain_entry(chain, 0));
        cut &= add_return_addresses(draft, chain, 1);
        cut |= should_unwind;
    } else if (!draft->stack.frames.count) {
        add_sampled_address(draft);
        cut = should_unwind;
    }
    draft->end = cut ? WALK_STUCK : WALK_ROOT;
}

static void capture_walk(struct stack_draft *draft, struct walk_input input)
{
    struct tracker *tracker = draft->code->tracker;
    const struct process *process = draft->code->process;
    walked_frames *walked = &tracker->walked;
    tracker->code_source =
        (struct code_source){draft->code, process_code_find, process_code_read,
                             process->has_trampolines ? process->python_module : 0};
    draft->code->with_rules = true;
    input.code = &tracker->code_source;
    tracker->walk_input = input;
    draft->end = draft->raw->is_still ? walk_still_thread(draft->code) : walk_stack(&input, walked);
    /* Frame pointers stood in for a table that is still being read, and may have skipped frames. */
    if (tracker->sites.provisional.used_bytes)
        draft->end = WALK_STUCK;
    draft->unwound = true;
    vector_reserve(&draft->stack.frames, draft->stack.frames.count + walked->count);
    VECTOR_EACH (each, walked)
        draft->stack.frames.items[draft->stack.frames.count++] = frame_of_walk(each);
}

static void capture_from_registers(struct stack_draft *draft, struct walk_input input)
{
    draft->copy_start = input.registers.values[input.arch->stack_pointer];
    capture_walk(draft, input);
}

/* The walk starts as if the caller were running its call. */
bool stack_draft_walk_on(struct stack_draft *draft, const struct registers *registers)
{
    const struct arch *arch = draft->code->tracker->options.arch;
    const struct stack_copy copy = {draft->copy_start, draft->raw->memory};
    const size_t first = draft->stack.frames.count;
    struct walk_input input = {arch, .registers = *registers,
                               .memory =
                                   stack_copy_from(&copy, registers->values[arch->stack_pointer])};
    const uint64_t pc = registers->pc & arch->code_address_mask();
    input.registers.pc = pc - 1;
    if (!address_map_find(&draft->code->process->map, input.registers.pc)) {
        draft->end = WALK_STUCK;
        return false;
    }
    capture_walk(draft, input);
    draft->stack.frames.items[first].pc = pc;
    return true;
}

/*
 * The kernel writes a precise address over the program counter of the interrupt's registers, which
 * then describe no one moment. Only the call chain still begins with their own.
 */
static void capture_precise_walk(struct stack_draft *draft, struct walk_input input)
{
    const struct raw_stack *raw = draft->raw;
    if (!raw->registers_are_precise && draft->chain.user.size)
        input.registers.pc = chain_entry(draft->chain.user, 0);
    const size_t leaf = draft->stack.frames.count;
    capture_from_registers(draft, input);
    if (input.registers.pc == raw->ip)
        return;
    struct captured_frame *frame = &draft->stack.frames.items[leaf];
    const uint64_t stack_pointer = frame->stack_pointer;
    *frame = stack_draft_frame_at(draft, raw->ip);
    frame->pc = raw->ip;
    frame->stack_pointer = stack_pointer;
}

/* An exec drops the old program's memory a while before it tells of the new one. */
static bool has_lost_old_stack(struct stack_draft *draft, const struct walk_input *input)
{
    uint8_t code[CALL_WINDOW_BYTES];
    return draft->kernel_count && !input->memory.size &&
           process_code_read(draft->code, input->registers.pc - sizeof(code), code, sizeof(code)) &&
           input->arch->calls_exec(code, &input->registers);
}

/* Between a precise event and its interrupt, the thread may have entered or left the kernel. */
static void add_kernel_frames(struct stack_draft *draft)
{
    const struct raw_stack *raw = draft->raw;
    if (raw->precise && !raw->in_kernel)
        return;
    if (raw->precise || raw->in_guest)
        add_sampled_address(draft);
    for (size_t i = raw->precise; i < chain_length(draft->chain.kernel); i++)
        add_kernel_address(draft, chain_entry(draft->chain.kernel, i) - (i > 0));
}

static struct stack_result take_stack(struct tracker *tracker, const struct raw_stack *stack,
                                      bool may_stitch)
{
    const struct tracker_options *options = &tracker->options;
    if (options->call_graph == CALL_GRAPH_NONE)
        return (struct stack_result){tracker_leaf(tracker, stack)};
    const struct tracked_thread *thread = tracker_find_thread(tracker, stack->pid, stack->tid);
    struct process_code code = code_of(tracker, thread);
    struct stack_draft *draft = begin_draft(&code, stack);
    draft->chain = call_chain_split(stack->call_chain);
    draft->chain_is_cut =
        chain_length(draft->chain.kernel) + chain_length(draft->chain.user) >= options->chain_limit;
    add_kernel_frames(draft);

    struct walk_input input = {options->arch, .memory = stack->memory,
                               .in_kernel = stack->in_kernel};
    if (options->call_graph == CALL_GRAPH_FP || !options->arch || stack->is_32_bit ||
        !registers_load(&input.registers, options->registers, stack->registers) ||
        has_left_old_program(thread->process, stack, input.registers.pc))
        capture_chain(draft);
    else if (stack->precise && !stack->in_kernel)
        capture_precise_walk(draft, input);
    else if (!has_lost_old_stack(draft, &input))
        capture_from_registers(draft, input);
    return finish_draft(tracker, may_stitch ? thread->serial : 0);
}

struct stack_result tracker_stack(struct tracker *tracker, const struct raw_stack *stack)
{
    return take_stack(tracker, stack, true);
}

uint32_t tracker_certain_stack(struct tracker *tracker, const struct raw_stack *stack)
{
    return take_stack(tracker, stack, false).stack;
}

size_t tracker_last_places(struct tracker *tracker, const struct code_place **places)
{
    const struct captured_stack *stack = &tracker->draft.stack;
    const size_t count = MIN(stack->frames.count, TRACKER_PLACE_LIMIT);
    for (size_t i = 0; i < count; i++)
        tracker->places[i] = stack->frames.items[i].place;
    *places = tracker->places;
    return count;
}

size_t tracker_last_needed_bytes(const struct tracker *tracker)
{
    const struct stack_draft *draft = &tracker->draft;
    if (!draft->unwound)
        return 0;
    if (draft->end == WALK_OFF_COPY)
        return draft->raw->memory.size + 1;
    const walked_frames *walked = &tracker->walked;
    return MIN(vector_last(walked)->stack_pointer - draft->copy_start, draft->raw->memory.size);
}

uint32_t tracker_last_stack_with(struct tracker *tracker, size_t index, struct code_place place)
{
    struct captured_stack *stack = &tracker->draft.stack;
    captured_stack_splice(stack, index, 0, &(struct captured_frame){.place = place}, 1);
    return builder_stack(tracker->builder, stack, 0);
}
