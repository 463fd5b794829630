/* Finds the walk that belongs to a sample, as the two come through different rings. */
#pragma once

#include "common/base/buffer.h"
#include "record/bpf/python_messages.h"

/* One thread's messages, in order. All times are the kernel's. */
struct python_walks {
    uint32_t tid;
    struct buffer messages;
    size_t passed_bytes;
};

void python_walks_deinit(struct python_walks *walks);
/* The head is followed by its words. */
void python_walks_add(struct python_walks *walks, const struct python_stack_head *head);
/* For the thread's samples, in order. A walk serves only one. NULL if it has none. */
const struct python_stack_head *python_walks_pair(struct python_walks *walks, uint64_t sample_ns,
                                                  uint64_t stack_pointer);
/* No more samples will come from before this time. Returns whether any walk is left. */
bool python_walks_forget(struct python_walks *walks, uint64_t time_ns);
