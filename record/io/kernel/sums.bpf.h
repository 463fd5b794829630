/* Adds calls to the sums that the recorder collects. */
#pragma once

#include "record/io/kernel/protocol.h"
#include "record/io/kernel/types.bpf.h"

struct io_control control;

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, IO_SUM_LIMIT);
    __type(key, struct io_sum_key);
    __type(value, struct io_sum);
} even_sums SEC(".maps"), odd_sums SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, IO_SUM_LIMIT);
    __type(key, __u64);
    __type(value, struct io_description);
} even_targets SEC(".maps"), odd_targets SEC(".maps");

/* Zeros to begin an entry with, which would not fit on the stack. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct io_description);
} blank SEC(".maps");

/* A program's right to write to one generation of the maps. */
struct lease {
    __u64 *writers;
    __u32 generation;
};

/* Only an addition whose result is used orders the memory around it. */
static __always_inline void add_in_order(__u64 *count, __s64 amount)
{
    __u64 before = __sync_fetch_and_add(count, amount);
    barrier_var(before);
}

static __always_inline struct lease take_lease(void)
{
    __u64 *writers = &control.writers[bpf_get_smp_processor_id() % IO_WRITER_SLOTS].count;
    add_in_order(writers, 1);
    return (struct lease){writers, *(volatile __u32 *)&control.generation};
}

static __always_inline void end_lease(struct lease lease)
{
    add_in_order(lease.writers, -1);
}

/* NULL if it is there already, or the map is full. */
static __always_inline void *add_entry(void *map, const void *key)
{
    const void *zeros = only_entry(&blank);
    return zeros && !bpf_map_update_elem(map, key, zeros, BPF_NOEXIST)
               ? bpf_map_lookup_elem(map, key)
               : 0;
}

/* To be filled in; NULL if this generation has it. */
static __always_inline struct io_description *new_description(__u32 generation, __u64 target)
{
    void *map = generation & 1 ? (void *)&odd_targets : (void *)&even_targets;
    return bpf_map_lookup_elem(map, &target) ? 0 : add_entry(map, &target);
}

/* Of a number below 2^63, and 0 for 0. It has no branches, which the verifier would follow. */
static __always_inline __u64 highest_bit(__u64 number)
{
    __u64 bit = 0;
#pragma unroll
    for (__u64 width = 32; width; width /= 2) {
        __s64 above = -(__s64)(number >> width);
        barrier_var(above);
        const __u64 shift = above >> 63 & width;
        number >>= shift;
        bit += shift;
    }
    return bit;
}

/* These two follow size_class_of() and wait_bucket(). */
static __always_inline __u32 size_class(__u64 bytes)
{
    return bytes < 2 ? 1 : highest_bit(bytes - 1) + 2;
}

static __always_inline __u64 latency_bucket(__u64 length_ns)
{
    const __u64 shortest_ns = 2 << IO_FIRST_BUCKET / 4;
    length_ns = length_ns < shortest_ns ? shortest_ns : length_ns;
    const __u64 shift = highest_bit(length_ns) - 2;
    __u64 bucket = 4 * shift + (length_ns >> shift) - IO_FIRST_BUCKET;
    barrier_var(bucket);
    return bucket < IO_BUCKET_COUNT ? bucket : IO_BUCKET_COUNT - 1;
}

/* A new one has no calls. NULL if there is no room, and the call is then counted as lost. */
static __always_inline struct io_sum *sum_of(__u32 generation, const struct io_sum_key *key)
{
    void *map = generation & 1 ? (void *)&odd_sums : (void *)&even_sums;
    struct io_sum *sum = bpf_map_lookup_elem(map, key);
    if (sum)
        return sum;
    sum = add_entry(map, key);
    __sync_fetch_and_add(sum ? &control.added_sums : &control.lost_calls, 1);
    return sum;
}

struct io_amount {
    __u64 bytes, end_ns, length_ns;
    __u64 wait_ns; /* less than the length where a call has two targets */
};

static __always_inline void add_to_sum(struct io_sum *sum, struct io_amount amount)
{
    if (!sum->calls++)
        sum->first_ns = amount.end_ns;
    sum->last_ns = amount.end_ns;
    sum->bytes += amount.bytes;
    sum->wait_ns += amount.wait_ns;
    if (amount.length_ns > sum->longest_ns)
        sum->longest_ns = amount.length_ns;
    sum->buckets[latency_bucket(amount.length_ns)]++;
}
