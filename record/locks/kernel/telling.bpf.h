/* Writes a thread's event to the recorder's rings. */
#pragma once

#include "record/locks/kernel/sampling.bpf.h"

/* An event for each CPU. Those of the second add the user's registers and stack. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} plain_output SEC(".maps"), stack_output SEC(".maps");

static __always_inline void forget_return(struct recorded_thread *state)
{
    state->event.returned.clock_ns = 0;
    state->event.returned.sampled = false;
    state->event.returned.frame_count = 0;
}

static __always_inline bool has_races(const struct kernel_event *event)
{
    return event->races.count || event->races.open_end_ns;
}

static __always_inline void forget_races(struct recorded_thread *state)
{
    state->event.races.count = state->event.races.held_ns = state->event.races.open_end_ns = 0;
}

static __always_inline void forget_sums(struct recorded_thread *state)
{
    struct kernel_sums *sums = &state->event.sums;
    sums->batch = 0;
    barrier();
    sums->sum_count = sums->count = sums->migrations = sums->left_ns = 0;
    state->is_summing = false;
}

static __always_inline void lower_score(struct recorded_thread *state, __u8 penalty)
{
    state->score -= state->score < penalty ? state->score : penalty;
}

static __always_inline __u32 event_bytes(const struct kernel_event *event)
{
    __u64 count = event->returned.frame_count, summed = event->sums.count;
    barrier_var(count);
    barrier_var(summed);
    if (summed <= KERNEL_SUMMED_LIMIT && (summed || event->sums.left_ns))
        return offsetof(struct kernel_event, sums.lengths) + summed * sizeof(__u32);
    if (count <= KERNEL_FRAME_LIMIT && (count || has_races(event)))
        return offsetof(struct kernel_event, frames) + count * sizeof(__u64);
    return event->returned.clock_ns ? offsetof(struct kernel_event, races)
                                    : offsetof(struct kernel_event, returned);
}

/*
 * It fails while the recording is paused, or the ring is full. The end of a stay whose start was
 * told is then kept, or that stay would seem to last for ever; so are sums. Returns whether a stack
 * was told.
 */
static __always_inline bool tell(void *context, struct recorded_thread *state,
                                 enum kernel_event_kind kind, bool with_stack)
{
    struct kernel_event *event = &state->event;
    event->kind = kind;
    const __u32 size = event_bytes(event);
    if (event->returned.sampled &&
        user_state_of_task(bpf_get_current_task_btf()).stack_pointer != state->stack_pointer)
        event->returned.sampled = false;
    const bool wants_stack = (with_stack || event->returned.sampled) &&
                             !(bpf_get_current_task_btf()->flags & PF_EXITING);
    if (wants_stack)
        python_tell(PYTHON_AT_TRACEPOINT);
    const bool stack_told = wants_stack && !bpf_perf_event_output(context, &stack_output,
                                                                  BPF_F_CURRENT_CPU, event, size);
    const bool told = stack_told || !bpf_perf_event_output(context, &plain_output,
                                                           BPF_F_CURRENT_CPU, event, size);
    if (stack_told)
        remember_path(event->stay.path);
    event->call.clock_ns = event->syscall_count = 0;
    forget_races(state);
    event->returned.sampled = false;
    if (told || !state->leaving_told)
        forget_return(state);
    state->is_summing = false;
    if (!told)
        return false;
    state->leaving_told = kind == KERNEL_EVENT_LEAVES;
    forget_sums(state);
    if (kind == KERNEL_EVENT_BEGINS_SUMS) {
        event->sums.batch = event->number;
        state->is_summing = true;
    }
    return stack_told;
}

static __always_inline bool has_return(const struct kernel_event *event)
{
    return event->returned.clock_ns || has_races(event);
}

static __always_inline void tell_rest(void *context, struct recorded_thread *state)
{
    if (!has_return(&state->event) && !state->event.sums.batch)
        return;
    state->event.stay = (struct kernel_stay){0};
    tell(context, state, KERNEL_EVENT_RUNS, false);
}
