#include "common/unwind/walk.h"

#include "common/unwind/reach.h"

/* How far into a function without frame information a guess at its caller is believed. */
#define FRAMELESS_REACH_BYTES (4 * KIB)
/* Unoptimised code keeps its arguments there. */
#define FINGERPRINT_STACK_BYTES 32
/* From the system call in a C library's clone() to where it has a new thread start. */
#define CLONE_REACH_BYTES 24
/* Its parent's registers lead no further than this. */
#define NEWBORN_FRAME_LIMIT 3

struct frame_walk {
    const struct arch *arch;
    const struct code_source *code;
    struct stack_copy stack;
    uint64_t address_mask;
    struct registers registers;
    walked_frames *frames;
};

static struct code_site *find(const struct frame_walk *walk, uint64_t address)
{
    return walk->code->find(walk->code->context, address);
}

static uint64_t stack_pointer(const struct frame_walk *walk)
{
    return walk->registers.values[walk->arch->stack_pointer];
}

static uint32_t fingerprint(const struct frame_walk *walk)
{
    const uint64_t factor = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = 0;
    for (uint32_t left = walk->arch->preserved; left; left &= left - 1)
        hash = (hash << 7 | hash >> 57) ^ walk->registers.values[__builtin_ctz(left)];
    if (walk->frames->count > 1) { /* a running function's words change all the time */
        const uint64_t start = vector_last(walk->frames)->stack_pointer;
        const uint64_t end = MIN(start + FINGERPRINT_STACK_BYTES, stack_pointer(walk));
        for (uint64_t address = start, word = 0; address < end; address += WORD_BYTES)
            if (stack_copy_read(&walk->stack, address, &word))
                hash = hash * factor + word;
    }
    return (uint32_t)((hash ^ hash >> 32) * factor >> 32);
}

static void add_frame(struct frame_walk *walk, struct code_site *site)
{
    vector_push(walk->frames,
                (struct walked_frame){site, walk->registers.pc, stack_pointer(walk),
                                      walk->registers.values[walk->arch->frame_pointer],
                                      fingerprint(walk)});
}

/* A return address may lie past its function's end, so the call is looked up. */
static struct code_site *find_caller(const struct frame_walk *walk, uint64_t return_address)
{
    struct code_site *site = find(walk, return_address - 1);
    /* Nothing called the handler: the kernel made up this address, the start of the code. */
    return site->rule->kind == RULE_SIGNAL_RETURN ? find(walk, return_address) : site;
}

/* The ABIs end the chain of frame records with a null pointer. */
static bool ends_frame_chain(const struct frame_walk *walk, const struct code_site *site)
{
    const walked_frames *frames = walk->frames;
    return site->rule->kind == RULE_UNDESCRIBED && frames->count > 1 &&
           frames->items[frames->count - 2].site->rule->kind == RULE_UNDESCRIBED &&
           walk->registers.values[walk->arch->frame_pointer] == 0;
}

/*
 * What follows a call that never returns may be a piece of another function, whose frame is then
 * taken for this one's. And undescribed code that keeps no frame pointer leaves a distant caller's
 * in the register. The word that either leads to is seldom from a call that could have come here.
 */
static bool bears_out_rule(const struct frame_walk *walk, const struct walked_frame *callee,
                           const struct code_site *caller)
{
    struct code_site *site = callee->site;
    const uint64_t pc = walk->registers.pc;
    uint8_t code[CALL_WINDOW_BYTES];
    const bool is_guess = site->rule->is_read_from_code;
    const bool may_be_stale =
        site->rule->kind == RULE_UNDESCRIBED && caller->rule->kind <= RULE_ROOT;
    if (!(is_guess || may_be_stale) || site->is_borne_out ||
        caller->rule->kind == RULE_SIGNAL_RETURN || caller->rule->interrupts ||
        !walk->code->read(walk->code->context, pc - sizeof(code), code, sizeof(code)))
        return true;
    const struct call_instruction call = walk->arch->decode_call(code);
    const uint64_t target = pc + (uint64_t)call.displacement;
    site->is_borne_out = call.direct ? code_may_reach(walk->arch, walk->code, target, callee->pc)
                                     : call.found || !is_guess;
    return site->is_borne_out;
}

static bool follows_call_in(const struct frame_walk *walk, uint32_t module, uint64_t address)
{
    uint8_t code[CALL_WINDOW_BYTES];
    return walk->code->read(walk->code->context, address - sizeof(code), code, sizeof(code)) &&
           walk->arch->decode_call(code).found && find(walk, address - 1)->module == module;
}

/*
 * On x86-64, the trampolines of Python 3.12 move the stack pointer by a word, call, and return.
 * Later ones fill that word with a frame record, but not in their first and last instructions.
 */
static enum step leave_stub(struct frame_walk *walk)
{
    const uint32_t module = walk->code->stub_module;
    const uint64_t top = stack_pointer(walk);
    const bool is_leaf = walk->frames->count == 1;
    if (!module || walk->arch->has_link_register ||
        walk->registers.values[walk->arch->frame_pointer] == top ||
        (!is_leaf && vector_last(walk->frames)[-1].site->module != module))
        return STEP_STUCK;
    /* The ABI aligns the stack to two words before each call. */
    const uint64_t slot = top | WORD_BYTES;
    uint64_t address;
    if (!stack_copy_read(&walk->stack, slot, &address))
        return STEP_OFF_COPY;
    if (!follows_call_in(walk, module, address))
        return STEP_STUCK;
    walk->registers.pc = address;
    walk->registers.values[walk->arch->stack_pointer] = slot + WORD_BYTES;
    return STEP_CALLER;
}

/* Goes on from the last frame. `step` says how that one was reached. */
static enum walk_end walk_on(struct frame_walk *walk, enum step step)
{
    for (;;) {
        const struct walked_frame last = *vector_last(walk->frames);
        const bool was_running = step == STEP_INTERRUPTED;
        if (ends_frame_chain(walk, last.site))
            return WALK_ROOT;
        /* A signal handler's own stack may lie above the one that was interrupted. */
        if (last.stack_pointer < walk->stack.start)
            return WALK_OFF_COPY;
        step = last.site->rule->kind == RULE_GENERATED ? leave_stub(walk) : STEP_STUCK;
        if (step == STEP_STUCK)
            step = rule_apply(last.site->rule, walk->arch, &walk->stack, &walk->registers);
        if (step == STEP_ROOT)
            return last.site->rule->is_read_from_code ? WALK_STUCK : WALK_ROOT;
        if (step == STEP_OFF_COPY)
            return WALK_OFF_COPY;
        /* Only a running function can be without a frame. */
        if (step == STEP_STUCK || (stack_pointer(walk) == last.stack_pointer && !was_running))
            return WALK_STUCK;
        if (walk->frames->count == WALK_DEPTH_LIMIT)
            return WALK_TOO_DEEP;

        const uint64_t pc = walk->registers.pc &= walk->address_mask;
        struct code_site *site = step == STEP_CALLER ? find_caller(walk, pc) : find(walk, pc);
        if (site->rule->kind == RULE_UNMAPPED || !bears_out_rule(walk, &last, site))
            return WALK_STUCK;
        add_frame(walk, site);
    }
}

static bool could_have_called(const struct frame_walk *walk, uint64_t return_address,
                              const struct walked_frame *callee)
{
    uint8_t code[CALL_WINDOW_BYTES];
    if (!walk->code->read(walk->code->context, return_address - sizeof(code), code, sizeof(code)))
        return false;
    const struct call_instruction call = walk->arch->decode_call(code);
    if (!call.direct)
        return call.found;
    const uint64_t target = return_address + (uint64_t)call.displacement;
    return callee->pc - target < FRAMELESS_REACH_BYTES ||
           find_caller(walk, return_address)->module != callee->site->module; /* by a PLT */
}

/*
 * Code without frame information is often without a frame too: a PLT entry, an assembly routine.
 * Its return address is then still where the call put it, and frame pointers would skip a caller.
 */
static bool leave_frameless_leaf(struct frame_walk *walk)
{
    const struct arch *arch = walk->arch;
    struct registers *registers = &walk->registers;
    uint64_t address = registers->values[arch->return_address], recorded = 0;
    if (arch->has_link_register) {
        stack_copy_read(&walk->stack, registers->values[arch->frame_pointer] + WORD_BYTES,
                        &recorded);
    } else {
        if (!stack_copy_read(&walk->stack, stack_pointer(walk), &address))
            return false;
        registers->values[arch->stack_pointer] += WORD_BYTES;
    }
    registers->pc = address & walk->address_mask;
    if (registers->pc == (recorded & walk->address_mask) ||
        !could_have_called(walk, registers->pc, walk->frames->items))
        return false;
    add_frame(walk, find_caller(walk, registers->pc));
    return true;
}

static struct code_site *find_leaf(const struct frame_walk *walk, bool in_kernel)
{
    struct code_site *site = find(walk, walk->registers.pc);
    if (!in_kernel || (site->rule->kind != RULE_UNDESCRIBED && !site->rule->is_read_from_code))
        return site;
    /* A system call that does not return can be its function's last instruction. */
    struct code_site *before = find(walk, walk->registers.pc - 1);
    if (site->rule->is_read_from_code)
        return before->rule->kind == RULE_SIGNAL_RETURN ? before : site;
    return before->rule->kind <= RULE_SIGNAL_RETURN ? before : site;
}

/*
 * A new thread comes out of clone() with 0 for a result and an empty stack, but for a few
 * instructions it is in code that is described as its parent's.
 */
static bool is_newborn(const struct frame_walk *walk, const struct registers *registers)
{
    const struct bytes call = walk->arch->system_call_code;
    uint8_t before[2 * CALL_WINDOW_BYTES];
    if (registers->values[walk->arch->result] ||
        !walk->code->read(walk->code->context, registers->pc - sizeof(before), before,
                          sizeof(before)) ||
        !memmem(before, sizeof(before), call.data, call.size))
        return false;
    for (uint64_t distance = 4; distance <= CLONE_REACH_BYTES; distance += 4)
        if (find(walk, registers->pc + distance)->rule->kind == RULE_ROOT)
            return true;
    return false;
}

static enum walk_end walk_from_leaf(struct frame_walk *walk, const struct registers *registers)
{
    if (walk->frames->items->site->rule->kind == RULE_UNDESCRIBED) {
        const enum walk_end end =
            leave_frameless_leaf(walk) ? walk_on(walk, STEP_CALLER) : WALK_STUCK;
        if (end != WALK_STUCK)
            return end;
        walk->frames->count = 1;
        walk->registers = *registers;
    }
    return walk_on(walk, STEP_INTERRUPTED);
}

enum walk_end walk_stack(const struct walk_input *input, walked_frames *frames)
{
    struct frame_walk walk = {
        .arch = input->arch,
        .code = input->code,
        .stack = {input->registers.values[input->arch->stack_pointer], input->memory, input->rest},
        .address_mask = input->arch->code_address_mask(),
        .registers = input->registers,
        .frames = frames,
    };
    frames->count = 0;
    add_frame(&walk, find_leaf(&walk, input->in_kernel));
    const enum walk_end end = walk_from_leaf(&walk, &input->registers);
    const bool is_shallow = frames->count <= NEWBORN_FRAME_LIMIT;
    if (!is_shallow || vector_last(frames)->site->rule->kind == RULE_ROOT ||
        !is_newborn(&walk, &input->registers))
        return end;
    frames->count = 1;
    return WALK_ROOT;
}
