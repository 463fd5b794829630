/*
 * A busy server's thread leaves its CPU thousands of times a second, briefly, from a few places.
 * It sums those stays, and tells them along with its next event. As a stay's length is not known
 * at its start, that is withheld too: the recorder takes a census when a batch is overdue.
 */
#pragma once

#include "record/locks/kernel/telling.bpf.h"

#define BUSY_SCORE 8
#define HIGHEST_SCORE 16
#define SLOW_STAY_PENALTY 4

/* Blame, holds and deadlocks need the order of the futex calls of all threads. */
static __always_inline bool may_be_summed(const struct kernel_stay *stay)
{
    return stay->syscall != futex_syscall() && stay->syscall != KERNEL_32_BIT_SYSCALL &&
           !(stay->flags & KERNEL_STAY_STOPPED);
}

/* At the start of a stay: whether most of the thread's latest could have been summed. */
static __always_inline bool is_busy(struct recorded_thread *state, const struct kernel_stay *stay,
                                    __u64 now_ns)
{
    if (!may_be_summed(stay) || now_ns - state->left_ns >= KERNEL_LONGEST_SUMMED_NS) {
        lower_score(state, SLOW_STAY_PENALTY);
        return false;
    }
    state->score += state->score < HIGHEST_SCORE;
    return state->score >= BUSY_SCORE && !control.stops_summing;
}

static __always_inline bool has_room(const struct recorded_thread *state, __u64 now_ns)
{
    const struct kernel_event *event = &state->event;
    return state->is_summing && now_ns - event->sums.from_ns < KERNEL_LONGEST_BATCH_NS &&
           event->sums.count < KERNEL_SUMMED_LIMIT && !event->returned.clock_ns &&
           !has_races(event);
}

/* Returns false if the start of the stay must be told. */
static __always_inline bool withhold_leaving(void *context, struct recorded_thread *state,
                                             __u64 now_ns)
{
    struct kernel_sums *sums = &state->event.sums;
    if (!has_room(state, now_ns)) {
        state->event.stay = (struct kernel_stay){0};
        state->event.number = (__s32)(now_ns >> 8 | 1);
        tell(context, state, KERNEL_EVENT_BEGINS_SUMS, false);
        if (!state->is_summing)
            return false;
        sums->from_ns = sums->until_ns = now_ns;
    }
    sums->left_ns = now_ns;
    sums->stay = state->stay;
    state->leaving_told = true;
    return true;
}

/* Of a call's arguments the recorder reads only small numbers, signs, and whether they are 0. */
static __always_inline __u64 gist_of(__u32 argument)
{
    enum {
        SMALL = 63
    };
    __s64 large = (__s64)(SMALL - (__u64)argument) >> 63;
    barrier_var(large);
    return ((argument | large) & SMALL) | argument >> 31 << 7;
}

static __always_inline __u32 key_of_sum(const struct kernel_stay *stay,
                                        const struct kernel_waking *waking)
{
    const __u64 place = mix(mix(0, stay->path.fine), stay->flags);
    if (stay->flags & KERNEL_STAY_PREEMPTED)
        return (__u32)place;
    __u64 gists = waking->waker, name[2];
#pragma unroll
    for (int i = 0; i < KERNEL_ARGUMENT_COUNT; i++)
        gists = gists << 8 | gist_of(stay->arguments[i]);
    __builtin_memcpy(name, waking->name, sizeof(name));
    const __u64 waker = mix(mix(mix(name[0], name[1]), waking->pid), waking->path.fine);
    return (__u32)mix(mix(place, gists), waker);
}

/* KERNEL_SUM_LIMIT or more if there is no room for another. */
static __always_inline __u64 index_of_sum(struct recorded_thread *state)
{
    struct kernel_sums *sums = &state->event.sums;
    const __u32 key = key_of_sum(&sums->stay, &state->waking);
    __u64 index = 0;
    while (index < KERNEL_SUM_LIMIT && index < sums->sum_count && state->sum_keys[index] != key)
        index++;
    barrier_var(index);
    if (index >= KERNEL_SUM_LIMIT || index < sums->sum_count)
        return index;
    state->sum_keys[index] = key;
    sums->sums[index].stay = sums->stay;
    sums->sums[index].waking = state->waking;
    sums->sums[index].runqueue_ns = 0;
    sums->sum_count++;
    return index;
}

/* At the end of a stay. Returns false if that must be told. */
static __always_inline bool add_to_sums(struct recorded_thread *state, __u64 now_ns)
{
    struct kernel_sums *sums = &state->event.sums;
    const __u64 length_ns = now_ns - sums->left_ns, woken_ns = state->waking.clock_ns;
    const bool preempted = sums->stay.flags & KERNEL_STAY_PREEMPTED;
    if (!state->is_summing || !sums->left_ns || length_ns >= KERNEL_LONGEST_SUMMED_NS ||
        control.stops_summing || (!preempted && (!state->waking.waker || woken_ns > now_ns)))
        return false;
    __u64 index = index_of_sum(state), count = sums->count;
    barrier_var(index);
    barrier_var(count);
    if (index >= KERNEL_SUM_LIMIT || count >= KERNEL_SUMMED_LIMIT)
        return false;
    sums->sums[index].runqueue_ns +=
        preempted || woken_ns < sums->left_ns ? length_ns : now_ns - woken_ns;
    sums->lengths[count] = index << KERNEL_SUMMED_LENGTH_BITS | length_ns;
    const __u16 cpu = bpf_get_smp_processor_id();
    if (!count)
        sums->first_cpu = sums->last_cpu = cpu;
    sums->migrations += cpu != sums->last_cpu;
    sums->last_cpu = cpu;
    sums->count = count + 1;
    sums->until_ns = now_ns;
    sums->left_ns = 0;
    state->waking.waker = KERNEL_WAKER_NONE;
    state->leaving_told = false;
    return true;
}
