/* Times the requests that the recorded threads themselves make of a disk. */
#pragma once

#include "record/io/kernel/sums.bpf.h"

#define OPEN_REQUEST_LIMIT 8192
#define REQUEST_OPERATION_MASK 0xff

/* The disk, by the address of a request's first bio. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, OPEN_REQUEST_LIMIT);
    __type(key, __u64);
    __type(value, __u64);
} open_requests SEC(".maps");

/* A request that was merged into another never completes, and its bio's address is used again. */
static __always_inline void begin_request(const struct bio *bio, bool is_recorded)
{
    const __u64 key = (__u64)bio;
    if (is_recorded) {
        const __u64 disk = (__u64)BPF_CORE_READ(bio, bi_bdev, bd_disk);
        bpf_map_update_elem(&open_requests, &key, &disk, BPF_ANY);
    } else if (bpf_map_lookup_elem(&open_requests, &key)) {
        bpf_map_delete_elem(&open_requests, &key);
    }
}

/* IO_OPERATION_COUNT for the rare others. */
static __always_inline __u16 operation_of_request(__u32 flags, __u32 bytes)
{
    switch (flags & REQUEST_OPERATION_MASK) {
    case 0:
        return IO_READ;
    case 1:
        return bytes ? IO_WRITE : IO_SYNC;
    case 3:
        return IO_DISCARD;
    default:
        return IO_OPERATION_COUNT;
    }
}

static __always_inline void describe_disk(__u32 generation, __u64 disk)
{
    struct io_description *description = new_description(generation, disk);
    if (description)
        BPF_CORE_READ_STR_INTO(&description->name, (const struct gendisk *)disk, disk_name);
}

/* From when it entered the queue, as in the kernel's own statistics. */
static __always_inline void end_request(const struct request *request, __u32 bytes)
{
    const __u64 bio = (__u64)BPF_CORE_READ(request, bio);
    const __u64 *disk = bpf_map_lookup_elem(&open_requests, &bio);
    if (!disk)
        return;
    const struct io_sum_key key = {.target = *disk,
                                   .writer = bpf_get_smp_processor_id(),
                                   .operation = operation_of_request(request->cmd_flags, bytes),
                                   .size_class = bytes ? size_class(bytes) : 0};
    bpf_map_delete_elem(&open_requests, &bio);
    const __u64 now_ns = bpf_ktime_get_ns(), began_ns = request->start_time_ns;
    if (!control.from_ns || !began_ns || began_ns > now_ns || key.operation == IO_OPERATION_COUNT)
        return;
    const struct lease lease = take_lease();
    struct io_sum *sum = sum_of(lease.generation, &key);
    if (sum && !sum->calls)
        describe_disk(lease.generation, key.target);
    if (sum)
        add_to_sum(sum, (struct io_amount){bytes, now_ns, now_ns - began_ns, now_ns - began_ns});
    end_lease(lease);
}
