/*
 * Walks the running thread's Python frames at the instant of a sample, for any program in the
 * kernel whose object borrows the roster's maps. Its loops are global functions, which are verified
 * only once and take only numbers: so each finds the state again, by its slot. Each level of calls
 * takes 32 of a program's 512 bytes of stack on older kernels, so there are only three.
 */
#pragma once

#include "record/bpf/python_maps.bpf.h"
#include "record/python/cpython/frames.h"

/* The limit of steps is its square, and that of threads four times more. */
#define PYTHON_BATCH 32

#define PYTHON_GLOBAL(name)            \
    __noinline __u32 name(__u32 slot); \
    __noinline __u32 name(__u32 slot)

PYTHON_INLINE bool python_read(const void *memory, __u64 address, void *bytes, __u32 size)
{
    return !bpf_probe_read_user(bytes, size, (const void *)address);
}

PYTHON_INLINE struct python_state *python_state_in(__u32 slot)
{
    return bpf_map_lookup_elem(&python_states, &slot);
}

/* Finding the thread. */

PYTHON_INLINE bool python_is_own(struct python_state *state, __u64 thread)
{
    const struct python_layout *layout = &state->runtime.layout;
    const __u64 id = python_follow(0, &state->walk, thread, layout->threads.id);
    if (!python_is_id_of(id, state->thread_pointer))
        return false;
    python_begin(0, layout, &state->walk, thread);
    return state->walk.frame;
}

/* Goes on to the next thread, of any interpreter. False at the end, or with a frame to walk. */
PYTHON_GLOBAL(python_try_thread)
{
    struct python_state *state = python_state_in(slot);
    if (!state)
        return false;
    const struct python_thread_offsets *offsets = &state->runtime.layout.threads;
    struct python_walk *walk = &state->walk;
    state->thread = python_follow(0, walk, state->thread, offsets->next);
    if (!state->thread) {
        state->interpreter = state->next_interpreter;
        state->next_interpreter =
            python_follow(0, walk, state->interpreter, offsets->next_interpreter);
        state->thread = python_follow(0, walk, state->interpreter, offsets->first);
    }
    if (state->thread)
        state->oldest_thread = state->thread;
    return state->interpreter && !python_is_own(state, state->thread);
}

PYTHON_GLOBAL(python_try_threads)
{
    for (int i = 0; i < PYTHON_BATCH; i++)
        if (!python_try_thread(slot))
            return false;
    return true;
}

struct thread_struct___x86_64 {
    unsigned long fsbase;
} __attribute__((preserve_access_index));

struct thread_struct___aarch64 {
    struct {
        unsigned long tp_value;
    } __attribute__((preserve_access_index)) uw;
} __attribute__((preserve_access_index));

struct task_struct___python {
    struct thread_struct___x86_64 thread;
} __attribute__((preserve_access_index));

PYTHON_INLINE __u64 python_thread_pointer(struct task_struct *task)
{
    const void *thread =
        (const void *)task + bpf_core_field_offset(((struct task_struct___python *)0)->thread);
    const struct thread_struct___x86_64 *x86 = thread;
    const struct thread_struct___aarch64 *arm = thread;
    if (bpf_core_field_exists(x86->fsbase))
        return BPF_CORE_READ(x86, fsbase);
    return BPF_CORE_READ(arm, uw.tp_value);
}

/*
 * Leaves the walk at the thread's innermost frame, if it has one. With several interpreters it may
 * have a state in each, and the newest comes first. aarch64 learns of a new program's thread
 * pointer only when that first leaves its CPU.
 */
PYTHON_INLINE void python_find_thread(struct python_state *state, __u32 slot)
{
    struct python_recollections *known = only_entry(&python_known);
    if (!known)
        return;
    const struct python_layout *layout = &state->runtime.layout;
    struct python_walk *walk = &state->walk;
    const __u64 ids = bpf_get_current_pid_tgid();
    __u64 *recalled = &known->threads[ids % PYTHON_THREAD_SLOTS];
    state->thread_pointer = python_thread_pointer(bpf_get_current_task_btf());
    state->thread = state->oldest_thread = walk->frame = 0;
    state->next_interpreter =
        python_follow(0, walk, state->runtime.address, layout->threads.first_interpreter);
    if (!python_follow(0, walk, state->next_interpreter, layout->threads.next_interpreter) &&
        python_is_own(state, *recalled))
        return;
    for (int i = 0; i < 4 * PYTHON_BATCH && python_try_threads(slot); i++)
        continue;
    if (walk->frame)
        *recalled = state->thread;
    else if (ids >> 32 == (__u32)ids &&
             !bpf_core_field_exists(((struct thread_struct___x86_64 *)0)->fsbase))
        python_begin(0, layout, walk, state->oldest_thread);
}

/* Unless it gives NULL, the caller clears is_busy when it has done. */
PYTHON_INLINE struct python_state *python_claim(__u32 slot)
{
    const struct python_control *wishes = only_entry(&python_control);
    if (!wishes || !wishes->is_wanted)
        return 0;
    const __u32 pid = pid_of(bpf_get_current_task_btf());
    const struct python_runtime *runtime = bpf_map_lookup_elem(&python_pids, &pid);
    struct python_state *state = runtime ? python_state_in(slot) : 0;
    if (!state || state->is_busy)
        return 0;
    state->is_busy = true;
    barrier();
    state->runtime = *runtime;
    state->code.pid = pid;
    return state;
}

/* Telling its stack. */

PYTHON_INLINE bool python_tell_code(struct python_state *state)
{
    state->code.kind = PYTHON_TELLS_CODE;
    const __u32 size = python_copy_code(0, &state->runtime.layout, &state->walk, &state->code.copy);
    return !bpf_ringbuf_output(&python_output, &state->code,
                               offsetof(struct python_code_message, copy) + size, BPF_RB_NO_WAKEUP);
}

PYTHON_INLINE void python_add_word(struct python_stack_message *stack, __u64 word)
{
    __u64 count = stack->head.word_count;
    barrier_var(count);
    if (count < PYTHON_WORD_LIMIT) {
        stack->words[count] = word;
        stack->head.word_count++;
    }
}

/* Leaves the key of the frame's code in walk.code, and tells that code if it is new. */
PYTHON_INLINE bool python_meet_code(struct python_state *state)
{
    struct python_walk *walk = &state->walk;
    struct python_met_code *met = &state->met[python_mix(0, walk->code_address) % PYTHON_MET_SLOTS];
    if (met->walk_number == state->walk_number && met->address == walk->code_address) {
        walk->code.key = met->key;
        return true;
    }
    struct python_recollections *known = only_entry(&python_known);
    const struct python_control *wishes = only_entry(&python_control);
    if (!known || !wishes || !python_read_code(0, &state->runtime, walk))
        return false;
    *met = (struct python_met_code){state->walk_number, walk->code_address, walk->code.key};
    __u32 *told = &known->told_codes[walk->code.key % PYTHON_TOLD_SLOTS];
    const __u32 tag = (__u32)(walk->code.key / PYTHON_TOLD_SLOTS) + wishes->epoch;
    if (*told != tag && python_tell_code(state))
        *told = tag;
    return true;
}

/* False once there is nothing more to add. */
PYTHON_GLOBAL(python_add_frame)
{
    struct python_state *state = python_state_in(slot);
    if (!state || state->stack.head.word_count + 2 > PYTHON_WORD_LIMIT)
        return false;
    struct python_walk *walk = &state->walk;
    if (!python_step(0, &state->runtime.layout, walk))
        return false;
    if (walk->code_address) {
        if (!python_meet_code(state))
            return false;
        python_add_word(&state->stack, python_frame_word(walk->code.key, walk->position));
    }
    if (walk->boundary)
        python_add_word(&state->stack, walk->boundary);
    state->stack.head.is_whole = !walk->frame;
    return !state->stack.head.is_whole;
}

PYTHON_GLOBAL(python_add_frames)
{
    for (int i = 0; i < PYTHON_BATCH; i++)
        if (!python_add_frame(slot))
            return false;
    return true;
}

PYTHON_INLINE __u64 python_user_stack_pointer(struct task_struct *task)
{
    const struct pt_regs___x86_64 *x86 = (const void *)bpf_task_pt_regs(task);
    const struct pt_regs___aarch64 *arm = (const void *)x86;
    if (bpf_core_field_exists(x86->orig_ax))
        return BPF_CORE_READ(x86, sp);
    return BPF_CORE_READ(arm, sp);
}

/*
 * For each sample of the running thread with its user registers. A tracepoint calls it first, as
 * its sample may wake the recorder, which then takes the CPU and looks for the frames.
 */
PYTHON_GLOBAL(python_tell)
{
    struct python_state *state = python_claim(slot);
    if (!state)
        return false;
    struct task_struct *task = bpf_get_current_task_btf();
    struct python_stack_head *head = &state->stack.head;
    head->began_ns = bpf_ktime_get_ns();
    head->kind = PYTHON_TELLS_STACK;
    head->precedes_sample = slot == PYTHON_AT_TRACEPOINT;
    head->tid = tid_of(task);
    head->stack_pointer = python_user_stack_pointer(task);
    head->word_count = head->is_whole = head->is_used = 0;
    state->walk_number++;
    python_find_thread(state, slot);
    for (int i = 0; i < PYTHON_STEP_LIMIT / PYTHON_BATCH && python_add_frames(slot); i++)
        continue;
    head->ended_ns = bpf_ktime_get_ns();
    __u64 count = head->word_count;
    barrier_var(count);
    if (count <= PYTHON_WORD_LIMIT)
        bpf_ringbuf_output(&python_output, head, sizeof(*head) + count * sizeof(__u64),
                           BPF_RB_NO_WAKEUP);
    barrier();
    state->is_busy = false;
    return true;
}

/* Knowing a call path again. */

PYTHON_GLOBAL(python_mix_frame)
{
    struct python_state *state = python_state_in(slot);
    if (!state || !python_step(0, &state->runtime.layout, &state->walk))
        return false;
    if (state->walk.code_address)
        state->place = python_mix(state->place + state->walk.position, state->walk.code_address);
    return true;
}

/* A hash of the running thread's innermost Python frames, which its native stack does not show. */
__noinline __u32 python_place(void);
__noinline __u32 python_place(void)
{
    struct python_state *state = python_claim(PYTHON_AT_TRACEPOINT);
    if (!state)
        return 0;
    state->place = 0;
    python_find_thread(state, PYTHON_AT_TRACEPOINT);
    for (int i = 0; i < PYTHON_BATCH && python_mix_frame(PYTHON_AT_TRACEPOINT); i++)
        continue;
    const __u32 place = (__u32)state->place;
    barrier();
    state->is_busy = false;
    return place;
}
