#include "common/stacks/still_thread.h"

#include "common/stacks/beyond_copy.h"
#include "common/unwind/epilogue.h"

#define PROLOGUE_BYTES (2 * KIB)

struct record_search {
    struct process_code *code;
    const struct walk_input *input;
    uint64_t function; /* where the frame's own starts, at run time */
};

/* With `must_name_it`, only a direct call of the function will do. */
static bool holds_frame_record(const struct record_search *search, uint64_t address,
                               bool must_name_it)
{
    const struct arch *arch = search->input->arch;
    const struct stack_copy stack = {search->input->registers.values[arch->stack_pointer],
                                     search->input->memory};
    uint64_t caller = 0;
    uint8_t bytes[CALL_WINDOW_BYTES];
    stack_copy_read(&stack, address + WORD_BYTES, &caller);
    caller &= arch->code_address_mask();
    if (!process_code_read(search->code, caller - sizeof(bytes), bytes, sizeof(bytes)))
        return false;
    const struct call_instruction call = arch->decode_call(bytes);
    return must_name_it ? call.direct && caller + (uint64_t)call.displacement == search->function
                        : call.found;
}

/*
 * The prologue tells how far up the record is, which passes over the stale ones among the frame's
 * variables. Arguments and alloca() may have put it further up still.
 */
static uint64_t find_frame_record(struct process_code *code, const struct walk_input *input,
                                  struct walked_frame frame)
{
    const uint64_t start = sites_function(&code->tracker->sites, frame.site).start;
    if (!start)
        return 0;
    const uint64_t site_pc = frame.pc - (code->tracker->walked.count > 1);
    const struct record_search search = {code, input, site_pc - (frame.site->address - start)};
    uint8_t bytes[PROLOGUE_BYTES];
    size_t size = input->arch == &arch_x86_64 ? sizeof(bytes) : 0;
    while (size && !process_code_read(code, search.function, bytes, size))
        size /= 2;
    uint64_t distance = 0;
    if (prologue_frame_bytes((struct bytes){bytes, size}, &distance) &&
        holds_frame_record(&search, frame.stack_pointer + distance, false))
        return frame.stack_pointer + distance;
    const uint64_t end = input->registers.values[input->arch->stack_pointer] + input->memory.size;
    for (uint64_t address = frame.stack_pointer + distance; address < end; address += WORD_BYTES)
        if (holds_frame_record(&search, address, true))
            return address;
    return 0;
}

enum walk_end walk_still_thread(struct process_code *code)
{
    struct tracker *tracker = code->tracker;
    struct walk_input input = tracker->walk_input;
    struct live_stack live;
    live_stack_init(&live, &tracker->options.finder, code->tid);
    input.rest = tracker->options.finder.read_memory ? &live.rest : NULL;
    const enum walk_end end = walk_stack(&input, &tracker->walked);
    uint64_t *frame_pointer = &input.registers.values[input.arch->frame_pointer];
    const struct walked_frame last = *vector_last(&tracker->walked);
    if (*frame_pointer || last.site->rule->kind == RULE_ROOT)
        return end;
    /* The registers that are missing read as 0, which is also how a chain of frames ends. */
    if (end == WALK_ROOT)
        return tracker->walked.count > 2 ? WALK_ROOT : WALK_STUCK;
    if (last.site->rule->kind != RULE_DESCRIBED ||
        last.site->rule->base_register != input.arch->frame_pointer)
        return end;
    /* No inner frame has saved the register, so it still has the value that this one gave it. */
    *frame_pointer = find_frame_record(code, &input, last);
    return *frame_pointer ? walk_stack(&input, &tracker->walked) : end;
}
