/*
 * Every caller is at a call, and has a whole frame that must check out. Only the first frame can be
 * half built or half gone, so its caller is guessed at, and a guess holds if all the rest follows.
 */
#include "record/java/hotspot/walk.h"

/* Slots of an interpreted frame, in words from its frame pointer. */
#define SENDER_STACK_SLOT (-1)
#define CALLEE_STACK_SLOT (-2) /* null unless it is calling a Java method */
#define METHOD_SLOT (-3)
#define BYTECODE_SLOT_OF_JDK_8 (-7)
#define FIXED_PART_BYTES (12 * WORD_BYTES)

#define RECORD_BYTES (2 * WORD_BYTES)
/* A stub that saves the vector registers has them in between. */
#define SEARCH_WORDS 384
#define STEP_LIMIT (4 * WALK_DEPTH_LIMIT)

struct java_walker {
    const struct java_walk_input *input;
    const struct hotspot *vm;
    struct java_walk_result *result;
    uint64_t address_mask;
    uint32_t steps;
    bool may_be_native; /* the first frame is a stub's, and native code calls those too */
    bool left_copy;     /* some read of the stack was beyond it */
};

static uint64_t word_at(struct java_walker *walker, uint64_t address, int64_t slot)
{
    const struct stack_copy *stack = &walker->input->stack;
    uint64_t word = 0;
    address += (uint64_t)slot * WORD_BYTES;
    if (!stack_copy_read(stack, address, &word))
        walker->left_copy |= address - stack->start < stack->bytes.size + MIB;
    return word;
}

static void add_frame(struct java_walker *walker, struct java_frame *frame, uint64_t pc,
                      uint64_t stack_pointer)
{
    vector_push(&walker->result->frames, (struct walked_java_frame){frame, pc, stack_pointer});
}

/* The caller of a frame that ends at `top` with a frame record. */
static struct frame_position caller_above(struct java_walker *walker, uint64_t top)
{
    return (struct frame_position){word_at(walker, top, -1), top, word_at(walker, top, -2)};
}

/*
 * An adapter may have put arguments between the two, so the caller's stack pointer is saved. That
 * of an interpreted caller is of no use, and on aarch64 may lie below its callee's frame.
 */
static struct frame_position caller_of_interpreted(struct java_walker *walker,
                                                   uint64_t frame_pointer)
{
    struct frame_position caller = caller_above(walker, frame_pointer + RECORD_BYTES);
    if (!vm_interprets_at(walker->vm, caller.pc & walker->address_mask))
        caller.stack_pointer = word_at(walker, frame_pointer, SENDER_STACK_SLOT);
    return caller;
}

/* `running_at` is the bytecode pointer's register, which is ahead of its slot; or 0. */
static bool add_interpreted(struct java_walker *walker, uint64_t frame_pointer, uint64_t running_at)
{
    struct java_methods *methods = &walker->input->cache->methods;
    const uint64_t address = word_at(walker, frame_pointer, METHOD_SLOT);
    uint64_t bytecode =
        word_at(walker, frame_pointer,
                walker->vm->jdk == 8 ? BYTECODE_SLOT_OF_JDK_8 : walker->vm->machine->bytecode_slot);
    const struct java_method *method = address ? java_method_at(methods, address) : NULL;
    if (!method)
        return false;
    if (running_at - method->bytecodes < method->bytecode_count)
        bytecode = running_at;
    const uint64_t index = bytecode - method->bytecodes;
    const bool is_native = !method->bytecode_count && (!bytecode || !index);
    if (index >= method->bytecode_count && !is_native)
        return false;
    add_frame(walker, java_frame_in_method(methods, method, is_native ? 0 : (uint32_t)index),
              bytecode ?: address, frame_pointer);
    return true;
}

/* A deoptimised frame returns to a handler, and keeps its true return address inside it. */
static bool find_call_site(struct java_walker *walker, struct frame_position at,
                           struct java_site *site)
{
    struct code_cache *cache = walker->input->cache;
    if (!code_cache_find(cache, at.pc - 1, site))
        return false;
    const struct code_blob *blob = site->blob;
    if (blob->kind == BLOB_COMPILED && !site->ends_place && at.pc >= blob->stubs_start) {
        const uint64_t original = word_at(walker, at.stack_pointer + blob->original_pc_offset, 0);
        return code_cache_find(cache, (original & walker->address_mask) - 1, site) &&
               site->blob == blob && site->ends_place;
    }
    /* The compilers describe no call that cannot stop, and only stubs are called that way. */
    return site->ends_place || (blob->kind == BLOB_NATIVE_WRAPPER && walker->vm->memory->is_gone) ||
           ((blob->kind != BLOB_COMPILED || walker->may_be_native) &&
            vm_follows_call(walker->vm, at.pc));
}

/* Adds the frame of a caller, and moves to the next. */
static bool step(struct java_walker *walker, struct frame_position *at)
{
    if (vm_interprets_at(walker->vm, at->pc)) {
        if (at->frame_pointer < at->stack_pointer || !add_interpreted(walker, at->frame_pointer, 0))
            return false;
        const uint64_t frame_pointer = at->frame_pointer;
        *at = caller_of_interpreted(walker, frame_pointer);
        return at->stack_pointer > frame_pointer;
    }
    struct java_site site;
    if (!vm_code_heap(walker->vm, at->pc) || !find_call_site(walker, *at, &site))
        return false;
    add_frame(walker, site.frame, at->pc, at->stack_pointer);
    const uint64_t bottom = at->stack_pointer;
    *at = caller_above(walker, site.blob->frame_bytes ? bottom + site.blob->frame_bytes
                                                      : at->frame_pointer + RECORD_BYTES);
    return at->stack_pointer > bottom;
}

static bool is_native_call(const struct java_walker *walker, uint64_t pc)
{
    return !vm_code_heap(walker->vm, pc) && vm_follows_call(walker->vm, pc);
}

static enum walk_end leave_call_stub(struct java_walker *walker, struct frame_position at)
{
    const struct frame_position caller = caller_above(walker, at.frame_pointer + RECORD_BYTES);
    if (at.frame_pointer < at.stack_pointer || !caller.pc)
        return walker->left_copy ? WALK_OFF_COPY : WALK_STUCK;
    walker->result->native_caller = caller;
    return WALK_ROOT;
}

/* Beside the call stub, only stubs have native callers: the upcalls of foreign functions. */
static enum walk_end walk_callers(struct java_walker *walker, struct frame_position at)
{
    struct java_walk_result *result = walker->result;
    for (;;) {
        at.pc &= walker->address_mask;
        if (at.pc == walker->vm->call_stub_return)
            return leave_call_stub(walker, at);
        if (walker->may_be_native && is_native_call(walker, at.pc)) {
            result->native_caller = at;
            return WALK_ROOT;
        }
        if (result->frames.count >= WALK_DEPTH_LIMIT)
            return WALK_TOO_DEEP;
        walker->left_copy = false;
        if (++walker->steps > STEP_LIMIT || code_cache_is_full(walker->input->cache) ||
            !step(walker, &at))
            return walker->left_copy ? WALK_OFF_COPY : WALK_STUCK;
        walker->may_be_native =
            vector_last(&result->frames)->frame->symbol.language == LANGUAGE_JIT;
    }
}

/* Whether a guess at the last frame's caller holds. One that does not leaves no frames. */
static bool try_caller(struct java_walker *walker, struct frame_position caller)
{
    struct java_walk_result *result = walker->result;
    const size_t count = result->frames.count;
    const bool may_be_native = walker->may_be_native;
    result->end = walk_callers(walker, caller);
    walker->may_be_native = may_be_native;
    if (result->end == WALK_ROOT || (result->end != WALK_STUCK && result->frames.count > count))
        return true;
    result->frames.count = count;
    return false;
}

static struct frame_position caller_in_state(struct java_walker *walker, enum frame_state state,
                                             uint32_t frame_bytes)
{
    const struct java_walk_input *input = walker->input;
    const struct arch *arch = walker->vm->machine->arch;
    const struct frame_position start = input->start;
    if (state == FRAME_RECORD)
        return caller_above(walker, start.stack_pointer + RECORD_BYTES);
    if (state == FRAME_WHOLE)
        return caller_above(walker, frame_bytes ? start.stack_pointer + frame_bytes
                                                : start.frame_pointer + RECORD_BYTES);
    const uint64_t top = start.stack_pointer + (state == FRAME_ALLOCATED  ? frame_bytes
                                                : arch->has_link_register ? 0
                                                                          : WORD_BYTES);
    return (struct frame_position){arch->has_link_register
                                       ? input->registers->values[arch->return_address]
                                       : word_at(walker, top, -1),
                                   top, start.frame_pointer};
}

static bool is_on_stack(const struct java_walker *walker, uint64_t address)
{
    return stack_copy_from(&walker->input->stack, address).size;
}

/* The interpreter and its adapters move the return address aside, to make room for locals. */
static bool try_callers_in_transit(struct java_walker *walker)
{
    const struct java_machine *machine = walker->vm->machine;
    const uint64_t *values = walker->input->registers->values;
    const struct frame_position start = walker->input->start;
    for (size_t i = 0; i < machine->transit_count; i++) {
        const uint64_t returns[] = {caller_in_state(walker, FRAME_ABSENT, 0).pc,
                                    values[machine->transits[i].return_address]};
        const uint64_t sender = values[machine->transits[i].stack_pointer];
        for (size_t j = 0; j < ARRAY_COUNT(returns) && is_on_stack(walker, sender); j++)
            if (try_caller(walker,
                           (struct frame_position){returns[j], sender, start.frame_pointer}))
                return true;
    }
    return try_caller(walker, caller_in_state(walker, FRAME_ABSENT, 0));
}

/* Takes each word above the stack pointer, and below a limit, for the return address. */
static bool search_for_caller(struct java_walker *walker, uint64_t limit)
{
    const struct frame_position start = walker->input->start;
    walker->may_be_native = false;
    for (uint64_t i = 1; i <= SEARCH_WORDS && start.stack_pointer + i * WORD_BYTES <= limit; i++) {
        const struct frame_position saved =
            caller_above(walker, start.stack_pointer + i * WORD_BYTES);
        if (try_caller(walker, saved) ||
            try_caller(walker,
                       (struct frame_position){saved.pc, saved.stack_pointer, start.frame_pointer}))
            return walker->result->searched = true;
    }
    return false;
}

static enum frame_state state_of_running(const struct java_walker *walker,
                                         const struct code_blob *blob)
{
    const struct target_memory *memory = walker->vm->memory;
    const uint64_t pc = walker->input->start.pc;
    if (pc < blob->entry || (blob_kind_is_method(blob->kind) && !blob->frame_bytes))
        return FRAME_ABSENT;
    uint8_t code[FRAME_STATE_WINDOW_BYTES];
    const size_t size = memory->read(memory->context, pc, code, sizeof(code));
    return walker->vm->machine->frame_state((struct bytes){code, size}, blob->frame_bytes);
}

static bool try_callers_of_running(struct java_walker *walker, const struct code_blob *blob,
                                   enum frame_state state)
{
    if (blob->kind == BLOB_ADAPTER)
        return try_callers_in_transit(walker);
    /* Most stubs that give no size have no frame, and the frame pointer would skip their caller. */
    const struct frame_position start = walker->input->start;
    const bool has_frame = blob->frame_bytes || start.frame_pointer == start.stack_pointer;
    return (has_frame && try_caller(walker, caller_in_state(walker, state, blob->frame_bytes))) ||
           try_caller(walker, caller_in_state(walker, FRAME_ABSENT, 0)) ||
           try_caller(walker, caller_in_state(walker, FRAME_RECORD, 0));
}

static void walk_from_blob(struct java_walker *walker, const struct java_site *site)
{
    const struct java_walk_input *input = walker->input;
    const struct code_blob *blob = site->blob;
    /* A method's calls to the interpreter, and on aarch64 its far ones, pass through its stubs. */
    if (input->registers && blob->kind == BLOB_COMPILED && input->start.pc >= blob->stubs_start &&
        try_caller(walker, caller_in_state(walker, FRAME_ABSENT, 0)))
        return;
    const enum frame_state state = input->registers ? state_of_running(walker, blob) : FRAME_WHOLE;
    struct java_frame *frame = state == FRAME_WHOLE ? site->frame : blob->frame;
    walker->result->is_coarse =
        input->registers && blob->kind == BLOB_COMPILED && !walker->vm->describes_all_code;
    add_frame(walker, frame, input->start.pc, input->start.stack_pointer);
    walker->may_be_native = blob->kind == BLOB_STUB;
    const struct frame_position likeliest = caller_in_state(walker, state, blob->frame_bytes);
    if (input->registers ? try_callers_of_running(walker, blob, state)
                         : try_caller(walker, likeliest))
        return;
    if ((blob->kind == BLOB_STUB && try_caller(walker, caller_in_state(walker, FRAME_WHOLE, 0))) ||
        search_for_caller(walker, UINT64_MAX))
        return;
    walker->result->end = walk_callers(walker, likeliest);
}

/* Whether the callers follow from the interpreted frame that the frame pointer is at. */
static bool try_callers_of_record(struct java_walker *walker)
{
    const struct java_walk_input *input = walker->input;
    struct frame_position caller = caller_of_interpreted(walker, input->start.frame_pointer);
    if (try_caller(walker, caller))
        return true;
    /* The caller's stack pointer is saved only after the frame pointer has been set. */
    for (size_t i = 0; input->registers && i < walker->vm->machine->transit_count; i++) {
        caller.stack_pointer =
            input->registers->values[walker->vm->machine->transits[i].stack_pointer];
        if (caller.stack_pointer > input->start.frame_pointer && try_caller(walker, caller))
            return true;
    }
    return false;
}

/*
 * Between two methods, the frame pointer is the caller's or even an older frame's. `has_frame` says
 * that it is at a whole one.
 */
static bool try_interpreter_in_transit(struct java_walker *walker, bool has_frame)
{
    const struct java_walk_input *input = walker->input;
    const struct frame_position start = input->start;
    add_frame(walker, code_cache_interpreter_frame(input->cache), 0, 0);
    if (!input->registers)
        return !has_frame && search_for_caller(walker, UINT64_MAX);
    const bool is_building =
        !has_frame && start.frame_pointer - start.stack_pointer <= FIXED_PART_BYTES;
    if (!try_callers_in_transit(walker) && !(is_building && try_callers_of_record(walker)))
        return search_for_caller(walker, has_frame ? start.frame_pointer : UINT64_MAX);
    struct java_methods *methods = &input->cache->methods;
    const struct java_method *entered =
        java_method_at(methods, input->registers->values[walker->vm->machine->method]);
    if (entered)
        walker->result->frames.items->frame =
            java_frame_in_method(methods, entered, BYTECODE_OF_ENTRY);
    return true;
}

/* On aarch64 a new frame looks whole a moment before its slot for a callee is cleared. */
static bool is_being_entered(const struct java_walker *walker)
{
    const struct java_walk_input *input = walker->input;
    const struct java_method *entered = java_method_at(
        &input->cache->methods, input->registers->values[walker->vm->machine->method]);
    return entered && entered->bytecodes == walker->result->frames.items->pc;
}

static void walk_from_interpreter(struct java_walker *walker)
{
    const struct java_walk_input *input = walker->input;
    struct java_walk_result *result = walker->result;
    const uint64_t frame_pointer = input->start.frame_pointer;
    const uint64_t running_at =
        input->registers ? input->registers->values[walker->vm->machine->bytecode_pointer] : 0;
    const bool has_returned =
        input->start.pc >= walker->vm->returns_start && input->start.pc < walker->vm->returns_end;
    const bool is_calling =
        input->registers && !has_returned && word_at(walker, frame_pointer, CALLEE_STACK_SLOT);
    const bool has_frame = add_interpreted(walker, frame_pointer, running_at);
    if (has_frame && (!is_calling || is_being_entered(walker)) && try_callers_of_record(walker))
        return;
    result->frames.count = 0;
    if (try_interpreter_in_transit(walker, has_frame))
        return;
    result->end = WALK_STUCK;
    if (!has_frame)
        return;
    result->frames.count = 0;
    add_interpreted(walker, frame_pointer, running_at);
    if (!try_callers_of_record(walker))
        result->end = walk_callers(walker, caller_of_interpreted(walker, frame_pointer));
}

static void walk_once(const struct java_walk_input *input, struct java_walk_result *result)
{
    *result = (struct java_walk_result){result->frames, WALK_STUCK};
    result->frames.count = 0;
    struct java_walker walker = {input, input->cache->methods.vm, result,
                                 input->cache->methods.vm->machine->arch->code_address_mask()};
    struct java_site site;
    if (vm_interprets_at(walker.vm, input->start.pc))
        walk_from_interpreter(&walker);
    else if (code_cache_find(input->cache, input->start.pc - !input->registers, &site))
        walk_from_blob(&walker, &site);
}

void java_walk(const struct java_walk_input *input, struct java_walk_result *result)
{
    input->cache->trusts_callers = true;
    walk_once(input, result);
    input->cache->trusts_callers = false;
    if (result->end == WALK_STUCK || result->searched)
        walk_once(input, result);
}
