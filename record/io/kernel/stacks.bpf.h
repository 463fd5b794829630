/*
 * Which calls get a stack. Every call is summed under a hash of its call path, which costs little.
 * A call with a stack is summed by itself, and the recorder divides the rest of its path's calls
 * among the stacks that came with that path.
 */
#pragma once

#include "record/io/kernel/sums.bpf.h"

#define TOLD_PATH_SLOTS 65536
#define SLOW_CALL_NS 200000

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} io_stacks SEC(".maps");

struct told_paths {
    __u32 tags[TOLD_PATH_SLOTS];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct told_paths);
} told_paths SEC(".maps");

/* Until when each kind of call has spent its stacks. */
struct rations {
    __u64 new_ns, slow_ns, fast_ns;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct rations);
} rations SEC(".maps");

/*
 * A ration grows by one stack every 2^pace_bits ns, and saves up `burst`. Past that, every 16
 * stacks of debt halve the chance. So it settles at the pace, and does not favour calls after a
 * pause.
 */
static __always_inline bool draw(__u64 *spent_until_ns, __u64 now_ns, const int pace_bits,
                                 const __u64 burst)
{
    const __u64 from_ns = *spent_until_ns > now_ns ? *spent_until_ns : now_ns;
    const __u64 debt = (from_ns - now_ns) >> pace_bits;
    const __u64 halvings = debt > burst ? (debt - burst) / 16 : 0;
    if (halvings && (halvings >= 32 || bpf_get_prandom_u32() >> (32 - halvings)))
        return false;
    *spent_until_ns = from_ns + (1ULL << pace_bits);
    return true;
}

static __always_inline __u32 tag_of_path(__u64 path)
{
    return (path >> 32) + control.epoch;
}

/* Returns the ticket for the call's stack; or 0 if it gets none. */
static __always_inline __u32 draw_ticket(__u64 path, struct io_amount amount)
{
    enum {
        QUARTER_MS_BITS = 18,
        EIGHT_MS_BITS = 23
    };
    struct told_paths *told = only_entry(&told_paths);
    struct rations *left = only_entry(&rations);
    if (!told || !left)
        return 0;
    const bool is_new = told->tags[path % TOLD_PATH_SLOTS] != tag_of_path(path);
    if (!(is_new && draw(&left->new_ns, amount.end_ns, QUARTER_MS_BITS, 400)) &&
        !draw(amount.length_ns < SLOW_CALL_NS ? &left->fast_ns : &left->slow_ns, amount.end_ns,
              EIGHT_MS_BITS, 200))
        return 0;
    return __sync_fetch_and_add(&control.tickets, 2) + 1;
}

/* If it fails, the recorder divides that call like the rest of its path's. */
static __noinline void tell_stack(void *context, __u32 number, __u64 path, __u64 coarse_path)
{
    struct told_paths *told = only_entry(&told_paths);
    struct io_ticket ticket;
    __builtin_memset(&ticket, 0, sizeof(ticket));
    ticket.path = path;
    ticket.coarse_path = coarse_path;
    ticket.number = number;
    if (told &&
        !bpf_perf_event_output(context, &io_stacks, BPF_F_CURRENT_CPU, &ticket, sizeof(ticket)))
        told->tags[path % TOLD_PATH_SLOTS] = tag_of_path(path);
}
